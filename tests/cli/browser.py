"""Opens the pages that tilesim writes in headless Chromium."""

import os
import shutil
import unittest

from support import CliTest

try:
    from selenium import webdriver
    from selenium.webdriver.chrome.service import Service
except ImportError:
    webdriver = None

FLAGS = [
    "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
    "--disable-background-networking", "--disable-component-update", "--disable-dev-shm-usage",
    "--window-size=1400,2200",
]

COLOURED_PIXELS = """
const canvas = document.getElementById(arguments[0]);
const {data} = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
let count = 0;
for (let i = 0; i < data.length; i += 4) count += Math.abs(data[i] - data[i + 2]) > 25;
return count;
"""


def start_browser():
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (webdriver and chromium and driver):
        raise unittest.SkipTest("needs chromium, chromium-driver and python3-selenium")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    # Chromium's sandbox refuses to start as root.
    for flag in FLAGS + (["--no-sandbox"] if os.geteuid() == 0 else []):
        options.add_argument(flag)
    return webdriver.Chrome(service=Service(driver), options=options)


class PageTest(CliTest):
    """A test fails if its page wrote to the console, as it does on trying to load anything."""

    @classmethod
    def setUpClass(cls):
        cls.browser = start_browser()
        cls.addClassCleanup(cls.browser.quit)

    def tearDown(self):
        self.assertEqual(self.browser.get_log("browser"), [])

    def open(self, name):
        self.browser.get((self.folder / name).as_uri())

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def texts(self, selector):
        return self.evaluate(
            f"[...document.querySelectorAll({selector!r})].map((node) => node.textContent)")

    def evaluate(self, expression):
        return self.browser.execute_script(f"return {expression}")

    def assert_drawn(self, *canvases):
        for canvas in canvases:
            self.assertGreater(self.browser.execute_script(COLOURED_PIXELS, canvas), 30, canvas)

    def pointer_on(self, selector, x=0, y=0):
        """Actions that start with the pointer that far from an element's centre."""
        element = self.find(selector)
        self.browser.execute_script("arguments[0].scrollIntoView({block: 'nearest'})", element)
        return webdriver.ActionChains(self.browser, duration=0).move_to_element_with_offset(
            element, round(x), round(y))

    def pointer_at(self, canvas, x, y):
        size = self.find(f"#{canvas}").size
        return self.pointer_on(f"#{canvas}", x - size["width"] / 2, y - size["height"] / 2)

    def pointer_at_mark(self, canvas, dataset, index):
        mark = self.evaluate(
            f"Chart.getChart('{canvas}').getDatasetMeta({dataset}).data[{index}].getCenterPoint()")
        return self.pointer_at(canvas, mark["x"], mark["y"])

    def tooltip(self, actions):
        actions.perform()
        return self.find("#tooltip").text
