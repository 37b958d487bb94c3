"""A Hugging Face config.json as a workload."""

import csv
import json

from support import REFERENCE, SOURCE, CliTest, needs_reference

TINY = {
    "model_type": "llama",
    "num_hidden_layers": 2,
    "hidden_size": 64,
    "intermediate_size": 128,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "vocab_size": 100,
    "torch_dtype": "float16",
    "a_key_of_some_other_tool": [1, 2],
}
# Of one layer: the four projections of attention, and the three of the MLP.
ATTENTION_WEIGHTS = 64 * (64 + 32 + 32) + 64 * 64
MLP_WEIGHTS = 3 * 64 * 128
# Two tables of the vocabulary, and five norms.
OTHER_WEIGHTS = 2 * 100 * 64 + 5 * 64
MIXTRAL = {"model_type": "mixtral", "num_local_experts": 4, "num_experts_per_tok": 2}


def dims(batch, tokens, context):
    return [f"--dim=batch={batch}", f"--dim=tokens={tokens}", f"--dim=context={context}"]


def pairs(tokens, context, window=10**9):
    """Of a query and a key that it sees, in one head of one sequence."""
    return sum(min(context + token + 1, window) for token in range(tokens))


class LlmTest(CliTest):
    def tiny(self, **changes):
        return self.write("config.json", {**TINY, **changes})

    def check(self, sizes, *flags, **changes):
        return self.json("check", self.tiny(**changes), *dims(*sizes), *flags)


class MultiplyAdds(LlmTest):
    @needs_reference
    def test_the_sample_models(self):
        # The weights that one token meets in a layer; then the layers, heads and vocabulary.
        llama_8b = 4096 * (4096 + 2048) + 4096**2
        for name, weights, layers, heads, vocabulary in (
            ("llama-3.1-8b", llama_8b + 3 * 4096 * 14336, 32, 32, 128256),
            ("llama-3.1-70b", 8192 * (8192 + 2048) + 8192**2 + 3 * 8192 * 28672, 80, 64, 128256),
            ("qwen3-8b", llama_8b + 3 * 4096 * 12288, 36, 32, 151936),
            ("mixtral-8x7b", llama_8b + 4096 * 8 + 2 * 3 * 4096 * 14336, 32, 32, 32000),
        ):
            for batch, tokens, context in (1, 512, 0), (3, 1, 2000):
                with self.subTest(name, tokens=tokens):
                    path = REFERENCE / "llm" / f"{name}.json"
                    found = self.json("check", path, *dims(batch, tokens, context))
                    layer = tokens * weights + pairs(tokens, context) * heads * 2 * 128
                    head = heads * 128 * vocabulary
                    self.assertEqual(found["macs"], batch * (layers * layer + head))

    def test_a_chunk_of_a_prompt_is_counted_and_verified(self):
        found = self.json("run", self.tiny(), *dims(3, 5, 7), "--verify")
        layer = 5 * (ATTENTION_WEIGHTS + MLP_WEIGHTS) + pairs(5, 7) * 4 * 2 * 16
        self.assertEqual(found["macs"], 3 * (2 * layer + 64 * 100))
        self.assertTrue(found["verified"])

    def test_a_window_limits_the_keys_and_the_cache_of_its_layers(self):
        qwen = {"model_type": "qwen2", "sliding_window": 6, "max_window_layers": 1}
        for changes, windows in (
            ({"model_type": "mistral", "sliding_window": 6}, [6, 6]),
            ({"model_type": "mistral", "sliding_window": None}, [99, 99]),
            (qwen, [99, 99]),
            ({**qwen, "use_sliding_window": True}, [99, 6]),
        ):
            with self.subTest(changes):
                found = self.check((1, 3, 20), **changes)
                seen = sum(pairs(3, 20, window) for window in windows)
                products = 2 * 3 * (ATTENTION_WEIGHTS + MLP_WEIGHTS) + 6400
                self.assertEqual(found["macs"], products + seen * 4 * 32)
                positions = sum(3 + min(20, window - 1) for window in windows)
                self.assertEqual(found["llm"]["cache_bytes"], positions * 2 * 32 * 2)

    def test_experts_share_any_number_of_rows(self):
        for batch in 1, 2, 3, 5:
            with self.subTest(batch):
                found = self.json("run", self.tiny(**MIXTRAL), *dims(batch, 1, 0), "--verify")
                layer = ATTENTION_WEIGHTS + 4 * 32 + 64 * 4 + 2 * MLP_WEIGHTS
                self.assertEqual(found["macs"], batch * (2 * layer + 6400))
                self.assertTrue(found["verified"])
                self.assertIn("at random", found["notes"][-1])
                held = 2 * (ATTENTION_WEIGHTS + 64 * 4 + 4 * MLP_WEIGHTS) + OTHER_WEIGHTS
                self.assertEqual(found["llm"]["weight_bytes"], 2 * held)

    def test_a_shared_expert_and_a_dense_layer(self):
        found = self.check(
            (1, 1, 0),
            model_type="qwen2_moe",
            num_experts=6,
            num_experts_per_tok=3,
            moe_intermediate_size=16,
            shared_expert_intermediate_size=48,
            mlp_only_layers=[0],
        )
        sparse = 64 * 6 + 3 * (3 * 64 * 16) + 3 * 64 * 48 + 64
        self.assertEqual(found["macs"], 2 * (ATTENTION_WEIGHTS + 128) + MLP_WEIGHTS + sparse + 6400)


class Dtypes(LlmTest):
    def test_weights_count_with_their_scales(self):
        linear = 2 * (ATTENTION_WEIGHTS + MLP_WEIGHTS)
        channels = 2 * (128 + 64 + 256 + 64)
        awq = {"quant_method": "awq", "bits": 4, "group_size": 32}
        for flags, changes, expected in (
            ([], {}, 2 * linear),
            ([], {"tie_word_embeddings": True}, 2 * linear - 2 * 6400),
            (["--weight-dtype=fp8"], {}, linear + 4 * channels),
            ([], {"quantization_config": {"quant_method": "fp8"}}, linear + 4 * channels),
            # One f16 scale for each row: none is longer than the usual group of 128.
            (["--weight-dtype=int4"], {}, linear // 2 + 2 * channels),
            ([], {"quantization_config": awq}, linear // 2 + linear // 32 * 5 // 2),
        ):
            with self.subTest(flags=flags, changes=changes):
                found = self.check((1, 1, 9), *flags, **changes)
                self.assertEqual(found["llm"]["weight_bytes"], expected + 2 * OTHER_WEIGHTS)

    def test_a_decode_step_reads_each_weight_and_the_cache_once(self):
        path = self.tiny(hidden_size=1024, intermediate_size=2048, head_dim=128)
        for flags in [], ["--weight-dtype=int4", "--cache-dtype=fp8"], ["--dtype=fp8"]:
            with self.subTest(flags):
                found = self.json("check", path, *dims(2, 1, 4000), *flags)
                held = found["llm"]["weight_bytes"] + found["llm"]["cache_bytes"]
                loaded = sum(one["loaded_bytes"] for one in found["subgraphs"])
                self.assertAlmostEqual(loaded / held, 1, delta=0.03)

    def test_each_part_has_its_own(self):
        flags = ["--weight-dtype=int8", "--activation-dtype=fp8", "--cache-dtype=f32"]
        tensors = self.check((1, 2, 3), *flags)["tensors"]
        parts = ["qkv_proj.weight", "qkv_proj.input", "past", "mlp_residual"]
        found = [tensors[f"layers.1.{part}"]["dtype"] for part in parts]
        self.assertEqual(found, ["int8", "fp8", "f32", "f16"])


class Answers(LlmTest):
    def test_a_decode_step(self):
        found = self.json("run", self.tiny(), *dims(8, 1, 30))
        answer, seconds = found["llm"], found["simulated_cycles"] / found["clock_hz"]
        self.assertAlmostEqual(answer["seconds_per_token"], seconds)
        self.assertAlmostEqual(answer["tokens_per_second"], 8 / seconds)
        self.assertIsNone(answer["seconds_to_first_token"])
        self.assertAlmostEqual(sum(layer["share"] for layer in answer["layers"]), 1)
        self.assertIn("Time per token", self.tilesim("run", "config.json", *dims(8, 1, 30)).stdout)

    def test_a_server_s_time_between_passes_is_in_the_answer_alone(self):
        job = ["run", self.tiny(), *dims(8, 1, 30)]
        bare, served = self.json(*job), self.json(*job, "--set=library.between_passes=2 ms")
        self.assertEqual(served["simulated_cycles"], bare["simulated_cycles"])
        self.assertAlmostEqual(
            served["llm"]["seconds_per_token"] - bare["llm"]["seconds_per_token"], 0.002)
        self.assertAlmostEqual(sum(layer["share"] for layer in served["llm"]["layers"]), 1)

    def test_weights_bound_a_decode_step_and_products_a_prompt(self):
        path = self.tiny(num_hidden_layers=1, hidden_size=1024, intermediate_size=4096)
        for tokens, bound in (1, "DRAM"), (2048, "matrix unit"):
            flags = ["--set=dram={model: flat, bandwidth: 200 B/cycle}", *dims(1, tokens, 0)]
            layers = self.json("run", path, *flags)["llm"]["layers"]
            bounds = {layer["name"]: layer["bound_by"] for layer in layers}
            self.assertEqual(bounds["down_proj"], bound)

    def test_whether_it_fits_is_decided_to_the_byte(self):
        needed = 2 * (2 * (ATTENTION_WEIGHTS + MLP_WEIGHTS) + OTHER_WEIGHTS) + 2 * 10 * 64 * 2
        needed += self.check((1, 1, 9))["llm"]["activation_bytes"]
        for capacity in needed, needed - 1:
            found = self.check((1, 1, 9), f"--set=dram.capacity={capacity} B")
            self.assertEqual(found["llm"]["fits"], capacity == needed)

    def test_activations_are_those_of_one_layer_and_no_idle_expert_is_one(self):
        # For each token: its id, 8 cosines and 8 sines, the residual, both halves of the MLP,
        # and their product.
        for layers in 2, 5:
            found = self.check((1, 32, 0), num_hidden_layers=layers)
            self.assertEqual(found["llm"]["activation_bytes"], 32 * (4 + 2 * (16 + 64 + 256 + 128)))
        few, many = (self.check((1, 1, 0), **{**MIXTRAL, "num_local_experts": count})
                     for count in (4, 8))
        # In each of two layers, four more experts and their rows of the router.
        self.assertEqual(many["peak_dram_bytes"] - few["peak_dram_bytes"],
                         2 * 4 * (MLP_WEIGHTS + 64) * 2)

    def test_check_answers_with_the_estimate(self):
        found = self.check((2, 1, 9))
        answer, seconds = found["llm"], found["estimated_cycles"] / found["clock_hz"]
        self.assertGreater(found["estimated_cycles"], found["analytic_cycles"])
        self.assertAlmostEqual(answer["seconds_per_token"] / seconds, 1)
        self.assertAlmostEqual(answer["tokens_per_second"] * seconds, 2)
        times = [layer["seconds"] for layer in answer["layers"]]
        self.assertAlmostEqual(sum(times) / seconds, 1)
        self.assertEqual(times, sorted(times, reverse=True))

    def test_check_tells_compute_from_memory(self):
        for tokens, bound in (1, "memory"), (2048, "compute"):
            found = self.check((1, tokens, 0), "--set=dram={model: flat, bandwidth: 200 B/cycle}",
                               num_hidden_layers=1, hidden_size=1024, intermediate_size=4096)
            bounds = {layer["name"]: layer["bound_by"] for layer in found["llm"]["layers"]}
            self.assertEqual(bounds["down_proj"], bound)

    def test_check_and_run_agree_on_the_link_and_on_latency(self):
        # An all-reduce of 64 x 64 values takes thousands of cycles at a byte a cycle, and the norm
        # of as many is over long before its launch is.
        flags = ["--set=chips=2", "--set=link.bandwidth=1 B/cycle", "--set=launch.cost=2000 cycles"]
        for command in "check", "run":
            layers = self.json(command, self.tiny(), *dims(1, 64, 0), *flags)["llm"]["layers"]
            bounds = {layer["name"]: layer["bound_by"] for layer in layers}
            self.assertEqual([bounds["all_reduce"], bounds["norm"]], ["link", "latency"])

    def test_compare_gives_the_answer_that_run_gives(self):
        run, compare = (self.tilesim(command, self.tiny(), "--set=dram.capacity=1 KiB").stdout
                        for command in ("run", "compare"))
        answer = run[run.index("Decode step"):].split("\n\n")[0]
        self.assertIn("DO NOT FIT", " ".join(answer.split()))
        self.assertIn(answer, compare)

    def test_an_imported_model_gives_the_same_results(self):
        flags = [*dims(3, 4, 5), "--weight-dtype=int4"]
        self.tilesim("import", self.tiny(**MIXTRAL), *flags, "-o", "model.yaml")
        direct, imported = self.json("run", "config.json", *flags), self.json("run", "model.yaml")
        for key in "macs", "simulated_cycles", "layers":
            self.assertEqual(direct[key], imported[key])


class Chips(LlmTest):
    def test_four_chips_share_two_heads_of_keys(self):
        found = self.check((1, 1, 9), "--set=chips=4", "--set=link.bandwidth=100 GB/s")
        layer = 64 * (16 + 16 + 16) + 16 * 64 + MLP_WEIGHTS // 4 + 10 * 2 * 16
        self.assertEqual(found["macs"], 2 * layer + 25 * 64)
        self.assertEqual(found["llm"]["cache_bytes"], 2 * 10 * 32 * 2)
        types = [op["type"] for op in found["ops"].values()]
        self.assertEqual((types.count("all_reduce"), types.count("all_gather")), (5, 1))

    def test_a_sweep_s_figures_are_those_of_all_the_chips(self):
        machine = ["--set=link={bandwidth: 100 GB/s, latency: 1 us}", *dims(3, 1, 9)]
        sweep = ["sweep", self.tiny(), "--schedule=plain", "--vary", "chips=1,4", *machine]
        for chips, point in zip((1, 4), self.json(*sweep)["points"], strict=True):
            one = self.json("run", "config.json", f"--set=chips={chips}", *machine)
            for key in "area_mm2", "energy_joules", "power_watts":
                self.assertAlmostEqual(point[key] / one[key], chips)
            self.assertAlmostEqual(point["tokens_per_second"] * point["seconds"], 3)
            self.assertAlmostEqual(point["tokens_per_second_per_chip"] * point["seconds"],
                                   3 / chips)
        limited = self.json(*sweep, f"--limit=area={2 * one['area_mm2']}")["points"]
        self.assertEqual([point["status"] for point in limited], ["ok", "over-limit"])

    def test_without_prices_more_chips_are_still_more_hardware(self):
        points = self.json(
            "sweep", self.tiny(hidden_size=512, intermediate_size=4096), "--schedule=plain",
            "--set=technology=null", "--set=link={bandwidth: 1 TB/s, latency: 1 ns}",
            "--vary", "chips=1,2")["points"]
        self.assertLess(points[1]["seconds"], points[0]["seconds"])
        self.assertEqual([point["pareto"] for point in points], [True, True])

    def test_a_refusal_names_the_dimension(self):
        path = self.tiny(intermediate_size=130)
        self.assert_refused(["check", path, "--set=chips=4"], "`intermediate_size` is 130")


class Accuracy(LlmTest):
    @needs_reference
    def test_a_served_model_s_decode_steps_are_within_15_percent(self):
        errors = []
        for row in csv.DictReader((REFERENCE / "silicon" / "decode.csv").read_text().splitlines()):
            path = REFERENCE / "llm" / f"{row['model']}.json"
            flags = ["--hw=h100-sxm", "--fast", f"--set=chips={row['chips']}"]
            found = self.json("run", path, *flags, *dims(row["batch"], 1, row["context"]))
            errors.append(found["llm"]["seconds_per_token"] * 1e6 / float(row["time_us"]) - 1)
        self.assertLess(sum(map(abs, errors)) / len(errors), 0.15)

    @needs_reference
    def test_other_served_models_are_within_15_percent(self):
        text = (REFERENCE / "silicon" / "served.csv").read_text()
        errors = []
        for row in list(csv.DictReader(text.splitlines()))[1::10]:
            flags = [f"--hw={row['chip']}", "--fast", f"--set=chips={row['chips']}"]
            found = self.json("run", REFERENCE / "models" / row["model"], *flags,
                              *dims(row["batch"], 1, row["context"]))
            errors.append(found["llm"]["seconds_per_token"] * 1e6 / float(row["time_us"]) - 1)
        self.assertLess(sum(map(abs, errors)) / len(errors), 0.15)


class Files(LlmTest):
    def test_as_people_save_it(self):
        text = (SOURCE / "examples" / "llm" / "config.json").read_text().replace(": 32,", ": 2,", 1)
        untidy = "\ufeff// mine\n" + text.replace("4096", "4096.0").replace("\n", "\r\n")
        clean = self.tilesim("import", self.write("a.json", text)).stdout
        self.assertEqual(self.tilesim("import", self.write("a.json", untidy)).stdout, clean)

    def test_what_is_not_modelled_is_refused_by_name(self):
        for changes, phrase in (
            ({"kv_lora_rank": 512}, "kv_lora_rank"),
            ({"model_type": "deepseek_v4"}, "model_type: 'deepseek_v4'"),
            ({"model_type": "gemma4_text"}, "hidden_size_per_layer_input"),
            ({"model_type": "gpt2"}, "model_type: 'gpt2'"),
            ({"architectures": ["LlamaForSequenceClassification"]}, "architectures"),
            ({"layer_types": ["full_attention", "linear_attention"]}, "layer_types[1]"),
            ({"hidden_act": "xielu"}, "hidden_act"),
            ({"num_experts": 8}, "num_experts"),
            ({"num_key_value_heads": 3}, "num_key_value_heads"),
            ({"hidden_size": None}, "'hidden_size' is missing"),
            ({"quantization_config": {"quant_method": "aqlm"}}, "quant_method"),
            ({"quantization_config": {"quant_method": "gptq", "bits": 3}}, "3 bits"),
            ({"num_hidden_layers": 10**6}, "1,024"),
        ):
            with self.subTest(json.dumps(changes)):
                self.assert_refused(["check", self.tiny(**changes)], "config.json", phrase)

    def test_wrong_flags(self):
        self.assert_refused(["check", self.tiny(), "--dim=seq=4"], "`tokens`", "`context`")
        self.assert_refused(["check", "config.json", "--dim=batch=0"], "--dim batch")
        self.assert_refused(["check", "config.json", *dims(10**6, 10**6, 0)], "limit")
        mlp = SOURCE / "schedules" / "mlp.yaml"
        self.assert_refused(["check", mlp, "--cache-dtype=fp8"], "--cache-dtype", "config.json")
