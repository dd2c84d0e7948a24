// Random numbers with no state. `reference/rng.py` makes the same ones.
#pragma once

#include "abi.h"

#ifdef _MSC_VER
#include <intrin.h>
#endif

namespace pyg {

constexpr uint64_t kGolden = 0x9e3779b97f4a7c15;

class Stream {
 public:
  explicit Stream(uint64_t key = 0) : key_(key) {}

  // The `number`th output of SplitMix64.
  uint64_t bits(int64_t number) const {
    uint64_t x = key_ + (static_cast<uint64_t>(number) + 1) * kGolden;
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
    x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
    return x ^ (x >> 31);
  }

  Stream branch(int64_t number) const { return Stream(bits(number)); }

  uint64_t below(int64_t number, uint64_t limit) const {
#ifdef _MSC_VER
    return __umulh(bits(number), limit);
#else
    return static_cast<uint64_t>(__uint128_t{bits(number)} * limit >> 64);
#endif
  }

  int64_t within(int64_t number, Range range) const {
    return range.begin + static_cast<int64_t>(below(number, range.size()));
  }

  double fraction(int64_t number) const {
    return static_cast<double>(bits(number) >> 11) * 0x1p-53;
  }

 private:
  uint64_t key_;
};

}  // namespace pyg
