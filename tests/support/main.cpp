#include <gmock/gmock.h>

// SystemC's library has a main() of its own, which would run no tests and pass.
int main(int argc, char** argv) {
  testing::InitGoogleMock(&argc, argv);
  return RUN_ALL_TESTS();
}
