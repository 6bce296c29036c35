// What the generated stage functions are written in. The macros take floats and vectors of floats.

#ifdef PTX
// On NVIDIA's GPUs these are good to a few units in the last place. Elsewhere nothing is promised.
#define EXP(x) native_exp(x)
#define LOG1P(x) native_log(1.0f + (x))
#define RECIPROCAL(x) native_recip(x)
#define RSQRT(x) native_rsqrt(x)

// The value of x in the lane whose number differs from this one's by the given bits.
inline float exchange(float x, int bits) {
  float y;
  asm volatile("shfl.sync.bfly.b32 %0, %1, %2, 31, 0xffffffff;" : "=f"(y) : "f"(x), "r"(bits));
  return y;
}

inline uint tf32(float x) {
  return as_uint(x) + 0x1000;  // the tensor core drops the low 13 bits, so this rounds to nearest
}

// A team adds a 16x8 by 8x8 product to sum. Lane 4g+t holds rows g (upper) and g+8 (lower) of the
// first factor and column g of the second, at two depths that t selects; and it holds columns 2t and
// 2t+1 of those two rows of the sum.
inline float4 multiply_tile(float2 upper, float2 lower, float2 right, float4 sum) {
  float a = sum.s0, b = sum.s1, c = sum.s2, d = sum.s3;
  asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
               : "+f"(a), "+f"(b), "+f"(c), "+f"(d)
               : "r"(tf32(upper.s0)), "r"(tf32(lower.s0)), "r"(tf32(upper.s1)), "r"(tf32(lower.s1)),
                 "r"(tf32(right.s0)), "r"(tf32(right.s1)));
  return (float4)(a, b, c, d);
}

#define PREFETCH(p) asm volatile("prefetch.global.L1 [%0];" : : "l"(p))
#else
#define EXP(x) exp(x)
#define LOG1P(x) log1p(x)
#define RECIPROCAL(x) (1.0f / (x))
#define RSQRT(x) rsqrt(x)
#define PREFETCH(p)
#endif

#define SIGMOID(x) RECIPROCAL(1.0f + EXP(-(x)))
#define TANH(x) (2.0f * SIGMOID(2.0f * (x)) - 1.0f)
#define SOFTPLUS(x) (fmax(x, 0.0f) + LOG1P(EXP(-fabs(x))))

// Noise is drawn as in the CPU back end.
inline uint scramble(uint x) {
  x = (x ^ x >> 16) * 0x85ebca6bu;
  x = (x ^ x >> 13) * 0xc2b2ae35u;
  return x ^ x >> 16;
}

inline float2 normal_pair(uint key, uint i) {
  const float u = ((scramble(key ^ scramble(i)) >> 8) + 1) * 0x1p-24f;
  const float v = ((scramble(key ^ scramble(i + 1)) >> 8) + 1) * 0x1p-24f;
  return sqrt(-2.0f * log(u)) * (float2)(cospi(2.0f * v), sinpi(2.0f * v));
}
