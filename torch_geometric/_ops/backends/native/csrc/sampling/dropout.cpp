// The factors of dropout, from the same draws as PyTorch's Mersenne Twister.
#include <algorithm>

#include "../common/matrix.h"

namespace pyg {
namespace {

constexpr int64_t kWords = 624, kOffset = 397;

struct Call {
  Array<int64_t> state;  // The words, and then how many of them are used.
  int64_t threshold;     // A draw of 53 bits that is below it keeps its value.
  Table kept;            // The one factor of a value that is kept.
  Table out;
};

using Word = std::uint32_t;

Word mixed(Word own, Word next, Word far) {
  Word y = (own & 0x80000000u) | (next & 0x7fffffffu);
  return far ^ (y >> 1) ^ ((0u - (y & 1u)) & 0x9908b0dfu);
}

void twist(Word* words) {
  constexpr int64_t kRest = kWords - kOffset;
  for (int64_t i = 0; i < kRest; ++i)
    words[i] = mixed(words[i], words[i + 1], words[i + kOffset]);
  for (int64_t i = kRest; i < kWords - 1; ++i)
    words[i] = mixed(words[i], words[i + 1], words[i - kRest]);
  words[kWords - 1] = mixed(words[kWords - 1], words[0], words[kOffset - 1]);
}

void temper(const Word* words, int64_t count, Word* out) {
  for (int64_t i = 0; i < count; ++i) {
    Word y = words[i];
    y ^= y >> 11;
    y ^= (y << 7) & 0x9d2c5680u;
    y ^= (y << 15) & 0xefc60000u;
    out[i] = y ^ (y >> 18);
  }
}

template <class T>
void draw_factors(const Call& call) {
  require(call.state.size == kWords + 1);
  int64_t used = call.state[kWords], size = call.out.rows;
  require(is_below(used, kWords + 1));
  const T choices[] = {0, call.kept.as<T>(1, 1)[0][0]};
  auto out = call.out.as<T>(size, 1);

  Word words[kWords], draws[2 * kWords];
  for (int64_t i = 0; i < kWords; ++i) words[i] = Word(call.state[i]);
  for (int64_t first = 0; first < size; first += kWords) {
    int64_t count = std::min(kWords, size - first);
    for (int64_t filled = 0; filled < 2 * count;) {
      if (used == kWords) twist(words), used = 0;
      int64_t step = std::min(kWords - used, 2 * count - filled);
      temper(words + used, step, draws + filled);
      used += step, filled += step;
    }
    T* to = out[first];
    for (int64_t i = 0; i < count; ++i) {
      int64_t high = draws[2 * i] & 0x1fffff;
      to[i] = choices[(high << 32 | draws[2 * i + 1]) < call.threshold];
    }
  }
  for (int64_t i = 0; i < kWords; ++i) call.state[i] = words[i];
  call.state[kWords] = used;
}

}  // namespace

PYG_ENTRY(pyg_dropout, Call) {
  with_type_of(call.out,
               [&](auto zero) { draw_factors<decltype(zero)>(call); });
}

}  // namespace pyg
