#include <gmock/gmock.h>

// SystemC's library refers to this for a main() of its own, which would run no tests and pass.
extern "C" int sc_main(int /*argc*/, char* /*argv*/[]) { return 1; }

int main(int argc, char** argv) {
  testing::InitGoogleMock(&argc, argv);
  return RUN_ALL_TESTS();
}
