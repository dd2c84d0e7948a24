// A vector of floats or doubles, with the operators of a scalar. GCC and Clang
// have one built in. For other compilers it is made of SSE2 or NEON registers,
// and each lane gets the same bits.
#pragma once

#include <cstdint>
#include <type_traits>

// The tests define this, to build what MSVC builds.
#if defined(__GNUC__) && !defined(PYG_NO_GNU_EXTENSIONS)
#define PYG_GNU_EXTENSIONS
#elif defined(__x86_64__) || defined(_M_X64)
#include <emmintrin.h>
#else
#include <arm_neon.h>
#endif

#ifdef _MSC_VER
#define PYG_INLINE __forceinline
#else
#define PYG_INLINE inline __attribute__((always_inline))
#endif

namespace pyg {

#ifdef PYG_GNU_EXTENSIONS

template <class T, int kBytes>
struct VectorOf {
  typedef T Type __attribute__((vector_size(kBytes)));
  typedef T Unaligned __attribute__((vector_size(kBytes), aligned(sizeof(T))));

  static Type load(const T* from) {
    return *reinterpret_cast<const Unaligned*>(from);
  }

  // After a `memcpy`, the compiler would read each pointer and size again.
  static void store(T* to, Type values) {
    *reinterpret_cast<Unaligned*>(to) = values;
  }

  // Moves the lowest bits of each float to where its exponent stands.
  static Type as_exponent(Type values) {
    using Bits = typename VectorOf<std::uint32_t, kBytes>::Type;
    return (Type)((Bits)values << 23);
  }
};

#else

template <class T>
struct Register;

#define PYG_BINARY(name, expression) \
  static PYG_INLINE Type name(Type a, Type b) { return expression; }

#if defined(__x86_64__) || defined(_M_X64)

#define PYG_REGISTER(T, Native, suffix)                                      \
  template <>                                                                \
  struct Register<T> {                                                       \
    using Type = Native;                                                     \
    static PYG_INLINE Type all(T value) { return _mm_set1_##suffix(value); } \
    static PYG_INLINE Type load(const T* at) {                               \
      return _mm_loadu_##suffix(at);                                         \
    }                                                                        \
    static PYG_INLINE void store(T* at, Type a) {                            \
      _mm_storeu_##suffix(at, a);                                            \
    }                                                                        \
    PYG_BINARY(add, _mm_add_##suffix(a, b))                                  \
    PYG_BINARY(subtract, _mm_sub_##suffix(a, b))                             \
    PYG_BINARY(multiply, _mm_mul_##suffix(a, b))                             \
    PYG_BINARY(divide, _mm_div_##suffix(a, b))                               \
    PYG_BINARY(less, _mm_cmplt_##suffix(a, b))                               \
    PYG_BINARY(at_most, _mm_cmple_##suffix(a, b))                            \
    PYG_BINARY(equal, _mm_cmpeq_##suffix(a, b))                              \
    static PYG_INLINE Type where(Type mask, Type a, Type b) {                \
      return _mm_or_##suffix(_mm_and_##suffix(mask, a),                      \
                             _mm_andnot_##suffix(mask, b));                  \
    }                                                                        \
  };

PYG_REGISTER(float, __m128, ps)
PYG_REGISTER(double, __m128d, pd)

PYG_INLINE __m128 shift_to_exponent(__m128 a) {
  return _mm_castsi128_ps(_mm_slli_epi32(_mm_castps_si128(a), 23));
}

#else

#define PYG_REGISTER(T, Native, f, u)                                  \
  template <>                                                          \
  struct Register<T> {                                                 \
    using Type = Native;                                               \
    static PYG_INLINE Type all(T value) { return vdupq_n_##f(value); } \
    static PYG_INLINE Type load(const T* at) { return vld1q_##f(at); } \
    static PYG_INLINE void store(T* at, Type a) { vst1q_##f(at, a); }  \
    PYG_BINARY(add, vaddq_##f(a, b))                                   \
    PYG_BINARY(subtract, vsubq_##f(a, b))                              \
    PYG_BINARY(multiply, vmulq_##f(a, b))                              \
    PYG_BINARY(divide, vdivq_##f(a, b))                                \
    PYG_BINARY(less, vreinterpretq_##f##_##u(vcltq_##f(a, b)))         \
    PYG_BINARY(at_most, vreinterpretq_##f##_##u(vcleq_##f(a, b)))      \
    PYG_BINARY(equal, vreinterpretq_##f##_##u(vceqq_##f(a, b)))        \
    static PYG_INLINE Type where(Type mask, Type a, Type b) {          \
      return vbslq_##f(vreinterpretq_##u##_##f(mask), a, b);           \
    }                                                                  \
  };

PYG_REGISTER(float, float32x4_t, f32, u32)
PYG_REGISTER(double, float64x2_t, f64, u64)

PYG_INLINE float32x4_t shift_to_exponent(float32x4_t a) {
  return vreinterpretq_f32_u32(vshlq_n_u32(vreinterpretq_u32_f32(a), 23));
}

#endif

// Two registers side by side, which add up in the order of one of AVX.
template <class T>
struct RegisterPair {
  using Half = Register<T>;
  static constexpr int kHalf = 16 / sizeof(T);

  struct Type {
    typename Half::Type low, high;
  };

  static PYG_INLINE Type all(T value) {
    return {Half::all(value), Half::all(value)};
  }
  static PYG_INLINE Type load(const T* at) {
    return {Half::load(at), Half::load(at + kHalf)};
  }
  static PYG_INLINE void store(T* at, Type a) {
    Half::store(at, a.low);
    Half::store(at + kHalf, a.high);
  }
#define PYG_BY_HALF(name) \
  PYG_BINARY(name, (Type{Half::name(a.low, b.low), Half::name(a.high, b.high)}))
  PYG_BY_HALF(add)
  PYG_BY_HALF(subtract)
  PYG_BY_HALF(multiply)
  PYG_BY_HALF(divide)
  PYG_BY_HALF(less)
  PYG_BY_HALF(at_most)
  PYG_BY_HALF(equal)
  static PYG_INLINE Type where(Type mask, Type a, Type b) {
    return {Half::where(mask.low, a.low, b.low),
            Half::where(mask.high, a.high, b.high)};
  }
};

template <class T, int kBytes>
struct Vector {
  using R = std::conditional_t<kBytes == 16, Register<T>, RegisterPair<T> >;

  typename R::Type lanes;

  PYG_INLINE Vector(T value = 0) : lanes(R::all(value)) {}

  template <class... Rest>
  PYG_INLINE Vector(T first, T second, Rest... rest) {
    const T values[] = {first, second, rest...};
    static_assert(sizeof(values) == kBytes);
    lanes = R::load(values);
  }

  static PYG_INLINE Vector of(typename R::Type lanes) {
    Vector out;
    out.lanes = lanes;
    return out;
  }

  PYG_INLINE T operator[](int lane) const {
    T values[kBytes / sizeof(T)];
    R::store(values, lanes);
    return values[lane];
  }

#define PYG_OPERATOR(symbol, name, first, second)                \
  friend PYG_INLINE Vector operator symbol(Vector a, Vector b) { \
    return of(R::name(first.lanes, second.lanes));               \
  }
  PYG_OPERATOR(+, add, a, b)
  PYG_OPERATOR(-, subtract, a, b)
  PYG_OPERATOR(*, multiply, a, b)
  PYG_OPERATOR(/, divide, a, b)
  PYG_OPERATOR(<, less, a, b)
  PYG_OPERATOR(>, less, b, a)
  PYG_OPERATOR(<=, at_most, a, b)
  PYG_OPERATOR(==, equal, a, b)

  PYG_INLINE void operator+=(Vector other) { *this = *this + other; }

  friend PYG_INLINE Vector where(Vector mask, Vector a, Vector b) {
    return of(R::where(mask.lanes, a.lanes, b.lanes));
  }
};

template <class T, int kBytes>
struct VectorOf {
  using Type = Vector<T, kBytes>;

  static PYG_INLINE Type load(const T* from) {
    return Type::of(Type::R::load(from));
  }

  static PYG_INLINE void store(T* to, Type values) {
    Type::R::store(to, values.lanes);
  }

  static PYG_INLINE Type as_exponent(Type values) {
    if constexpr (kBytes == 16) {
      return Type::of(shift_to_exponent(values.lanes));
    } else {
      return Type::of({shift_to_exponent(values.lanes.low),
                       shift_to_exponent(values.lanes.high)});
    }
  }
};

#endif

// Picks lane by lane. It also serves scalars.
template <class Mask, class V>
PYG_INLINE V where(Mask mask, V a, V b) {
  return mask ? a : b;
}

}  // namespace pyg
