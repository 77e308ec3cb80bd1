// CUDA's integer intrinsics and maths functions, on compiler builtins: <cmath> is slow to parse.
#pragma once

namespace device {

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
inline unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return (unsigned __int128)a * b >> 64;
}

#define REINTERPRET(name, From, To) \
  inline To name(From x) { return __builtin_bit_cast(To, x); }
REINTERPRET(__float_as_uint, float, unsigned)
REINTERPRET(__uint_as_float, unsigned, float)
REINTERPRET(__float_as_int, float, int)
REINTERPRET(__int_as_float, int, float)
REINTERPRET(__double_as_longlong, double, long long)
REINTERPRET(__longlong_as_double, long long, double)
#undef REINTERPRET

// Kernels are built with -ffp-contract=off, so each of these rounds once.
#define ROUNDED(name, op)                                          \
  inline float __f##name##_rn(float a, float b) { return a op b; } \
  inline double __d##name##_rn(double a, double b) { return a op b; }
ROUNDED(add, +)
ROUNDED(sub, -)
ROUNDED(mul, *)
ROUNDED(div, /)
#undef ROUNDED

#define UNARY(name)                                                \
  inline float name##f(float x) { return __builtin_##name##f(x); } \
  inline float name(float x) { return __builtin_##name##f(x); }    \
  inline double name(double x) { return __builtin_##name(x); }
UNARY(fabs) UNARY(sqrt) UNARY(floor) UNARY(ceil) UNARY(trunc) UNARY(rint) UNARY(round)
UNARY(exp) UNARY(exp2) UNARY(log) UNARY(log2) UNARY(log1p) UNARY(sin) UNARY(cos)
#undef UNARY

#define BINARY(name)                                                           \
  inline float name##f(float a, float b) { return __builtin_##name##f(a, b); } \
  inline float name(float a, float b) { return __builtin_##name##f(a, b); }    \
  inline double name(double a, double b) { return __builtin_##name(a, b); }
BINARY(fmin) BINARY(fmax) BINARY(pow) BINARY(copysign) BINARY(nextafter)
#undef BINARY

#define CLASSIFY(name)                                      \
  inline bool name(float x) { return __builtin_##name(x); } \
  inline bool name(double x) { return __builtin_##name(x); }
CLASSIFY(isnan) CLASSIFY(isinf) CLASSIFY(isfinite) CLASSIFY(signbit)
#undef CLASSIFY

inline float fmaf(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
inline float fma(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
inline double fma(double a, double b, double c) { return __builtin_fma(a, b, c); }
inline float __fmaf_rn(float a, float b, float c) { return fma(a, b, c); }
inline double __fma_rn(double a, double b, double c) { return fma(a, b, c); }

inline double sinpi(double x) { return __builtin_sinl(x * 3.14159265358979323846264338L); }
inline double cospi(double x) { return __builtin_cosl(x * 3.14159265358979323846264338L); }
inline float sinpif(float x) { return sinpi(x); }
inline float cospif(float x) { return cospi(x); }
inline void sincospi(double x, double* sine, double* cosine) { *sine = sinpi(x), *cosine = cospi(x); }
inline void sincospif(float x, float* sine, float* cosine) { *sine = sinpi(x), *cosine = cospi(x); }

// Overloads and not templates, so that a call CUDA finds ambiguous is ambiguous here too.
#define MIN_MAX(A, B, Common)                           \
  inline Common min(A a, B b) { return a < b ? a : b; } \
  inline Common max(A a, B b) { return a > b ? a : b; }
#define INTEGER_MIN_MAX(T)                    \
  MIN_MAX(T, T, T)                            \
  MIN_MAX(unsigned T, unsigned T, unsigned T) \
  MIN_MAX(T, unsigned T, unsigned T)          \
  MIN_MAX(unsigned T, T, unsigned T)
INTEGER_MIN_MAX(int)
INTEGER_MIN_MAX(long)
INTEGER_MIN_MAX(long long)
#undef INTEGER_MIN_MAX
#undef MIN_MAX

#define FLOAT_MIN_MAX(A, B, Common)                                  \
  inline Common min(A a, B b) { return fmin(Common(a), Common(b)); } \
  inline Common max(A a, B b) { return fmax(Common(a), Common(b)); }
FLOAT_MIN_MAX(float, float, float)
FLOAT_MIN_MAX(float, double, double)
FLOAT_MIN_MAX(double, float, double)
FLOAT_MIN_MAX(double, double, double)
#undef FLOAT_MIN_MAX

inline int abs(int x) { return x < 0 ? -x : x; }
inline long long abs(long long x) { return x < 0 ? -x : x; }
inline float abs(float x) { return fabs(x); }
inline double abs(double x) { return fabs(x); }

}  // namespace device
