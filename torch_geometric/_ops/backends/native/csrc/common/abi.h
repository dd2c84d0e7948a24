// What all entry points share: their arguments, errors and results.
//
// Python describes each argument by 64-bit words, so no struct here has a
// narrower field. Python has checked each index for a clear message, but a
// tensor can be edited afterwards, so each is checked again as it is read.
#pragma once

#include <cstdint>
#include <functional>
#include <new>
#include <vector>

#ifdef _MSC_VER
#include <intrin.h>
#endif

#ifdef _WIN32
#define PYG_EXPORT extern "C" __declspec(dllexport)
#else
#define PYG_EXPORT extern "C" __attribute__((visibility("default")))
#endif

namespace pyg {

using std::int64_t;
using std::uint64_t;

static_assert(sizeof(void*) == 8, "a pointer is passed as a 64-bit word");

// Raise it, here and in `ffi.py`, when a word of any call changes its meaning.
constexpr int64_t kVersion = 3;

enum Status : int { kDone, kBadInput, kNoMemory, kInterrupted, kOtherBuild };

struct BadInput {};
struct Interrupted {};

inline void require(bool holds) {
  if (!holds) throw BadInput();
}

inline bool is_below(int64_t value, int64_t limit) {
  return value >= 0 && value < limit;
}

// Runs a call without the GIL. No exception crosses into Python.
Status enter(void (*body)(const void*), const void* call, bool is_main_thread);

// Defines an entry point, whose body follows and reads `call`.
#define PYG_ENTRY(name, Call)                                                 \
  static void name##_body(const Call& call);                                  \
  PYG_EXPORT int name(const void* words, int64_t num_bytes, int64_t version,  \
                      int64_t is_main_thread) {                               \
    if (version != kVersion || num_bytes != sizeof(Call)) return kOtherBuild; \
    return enter(                                                             \
        [](const void* at) { name##_body(*static_cast<const Call*>(at)); },   \
        words, is_main_thread);                                               \
  }                                                                           \
  static void name##_body([[maybe_unused]] const Call& call)

inline void prefetch([[maybe_unused]] const void* address) {
#ifdef __GNUC__
  __builtin_prefetch(address);
  // GCC drops the call of a function in which it sees no effect.
  __asm__ __volatile__("");
#elif defined(_M_X64)
  _mm_prefetch(static_cast<const char*>(address), _MM_HINT_T0);
#elif defined(_M_ARM64)
  __prefetch(address);
#endif
}

template <class T>
struct Array {
  T* data;  // Null if the argument is absent.
  int64_t size;

  T& operator[](int64_t i) const { return data[i]; }
};

// An array of int32 or of int64.
struct Index {
  const void* data;
  int64_t size;
  int64_t width;  // In bytes.

  int64_t operator[](int64_t i) const {
    if (width == 8) return static_cast<const int64_t*>(data)[i];
    return static_cast<const std::int32_t*>(data)[i];
  }

  void expect(int64_t i) const {
    prefetch(static_cast<const char*>(data) + i * width);
  }
};

struct Range {
  int64_t begin, end;

  int64_t size() const { return end - begin; }
};

// A graph in compressed rows.
struct CSR {
  Index ptr, index;

  int64_t count() const { return ptr.size - 1; }

  // A node past the last row has no edges.
  Range edges_of(int64_t node) const {
    if (!is_below(node, count())) return {0, 0};
    Range edges{ptr[node], ptr[node + 1]};
    require(0 <= edges.begin && edges.begin <= edges.end &&
            edges.end <= index.size);
    return edges;
  }

  void expect(int64_t node) const {
    if (is_below(node, count())) ptr.expect(node);
  }

  int64_t end_of(int64_t edge, int64_t num_nodes) const {
    int64_t node = index[edge];
    require(is_below(node, num_nodes));
    return node;
  }
};

// The first position in `range` at which `is_before` fails. It has no branch
// on the data, which a processor could not predict.
template <class Test>
int64_t first_not(Range range, Test is_before) {
  int64_t base = range.begin, size = range.size();
  if (size == 0) return base;
  while (size > 1) {
    int64_t half = size / 2;
    base += is_before(base + half - 1) ? half : 0;
    size -= half;
  }
  return base + is_before(base);
}

template <class T>
int64_t length(const std::vector<T>& values) {
  return static_cast<int64_t>(values.size());
}

// A call whose results have sizes that Python cannot know reports the sizes,
// and leaves this behind. `pyg_take` runs it on the tensors that Python makes.
using Outputs = Array<const Array<int64_t>>;
using Writer = std::function<void(Outputs outputs)>;
void leave(Writer writer);

}  // namespace pyg
