// What the generated stage functions are written in. The macros take floats and vectors of floats. Functions are
// static, because C99 gives a plain inline function no body for the calls that a compiler does not inline.

#define INLINE static inline __attribute__((always_inline))

#ifdef PTX
// On NVIDIA's GPUs these are good to a few units in the last place. Elsewhere nothing is promised.
#define EXP(x) native_exp(x)
#define LOG(x) native_log(x)
#define LOG1P(x) native_log(1.0f + (x))
#define RECIPROCAL(x) native_recip(x)
#define RSQRT(x) native_rsqrt(x)

// The value of x in the lane whose number differs from this one's by the given bits.
static inline float exchange(float x, int bits) {
  float y;
  asm volatile("shfl.sync.bfly.b32 %0, %1, %2, 31, 0xffffffff;" : "=f"(y) : "f"(x), "r"(bits));
  return y;
}

// Lane 0's value. Only where it branches on these does the assembler know that a warp stays together.
// Otherwise it guards every shuffle and load against the lanes drifting apart.
static inline int agreed(int x) {
  asm volatile("shfl.sync.idx.b32 %0, %0, 0, 31, 0xffffffff;" : "+r"(x));
  return x;
}

#define PREFETCH(p) asm volatile("prefetch.global.L1 [%0];" : : "l"(p))
#define PREFETCH_FAR(p) asm volatile("prefetch.global.L2 [%0];" : : "l"(p))
#define UNROLL _Pragma("unroll")
#else
#define EXP(x) exp(x)
#define LOG(x) log(x)
#define LOG1P(x) log1p(x)
#define RECIPROCAL(x) (1.0f / (x))
#define RSQRT(x) rsqrt(x)
#define PREFETCH(p)
#define PREFETCH_FAR(p)
#define UNROLL
#define agreed(x) (x)
#endif

#ifdef TENSOR_CORES
// Two floats rounded to bfloat16, the first in the low bits.
static inline uint pack(float low, float high) {
  uint word;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(high), "f"(low));
  return word;
}

// The low, or the high, halves of two words.
static inline uint interleave(uint a, uint b, int high) {
  uint word;
  asm("prmt.b32 %0, %1, %2, %3;" : "=r"(word) : "r"(a), "r"(b), "r"(high ? 0x7632 : 0x5410));
  return word;
}

// A warp adds a 16x16 by 16x8 product to sum. Lane 4g+t holds rows g (upper) and g+8 (lower) of the
// first factor and column g of the second, packed, at four depths that t selects; and it holds columns
// 2t and 2t+1 of those two rows of the sum.
static inline float4 multiply_tile(uint2 upper, uint2 lower, uint2 right, float4 sum) {
  float a = sum.s0, b = sum.s1, c = sum.s2, d = sum.s3;
  asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 "
               "{%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
               : "+f"(a), "+f"(b), "+f"(c), "+f"(d)
               : "r"(upper.s0), "r"(lower.s0), "r"(upper.s1), "r"(lower.s1), "r"(right.s0), "r"(right.s1));
  return (float4)(a, b, c, d);
}

// A copy that has arrived once its thread has passed AWAIT_COPIES.
#define COPY(to, from) asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" : : "l"(to), "l"(from) : "memory")
#define AWAIT_COPIES asm volatile("cp.async.wait_all;" : : : "memory")
// If it is due, this copies what is inside its array, and writes zeros for what is not. It needs no branch.
#define COPY_OR_ZERO(to, from, due, inside) \
  asm volatile("{ .reg .pred due, outside; setp.ne.b32 due, %2, 0; setp.eq.b32 outside, %3, 0;" \
               "@due cp.async.cg.shared.global [%0], [%1], 16, outside; }" \
               : : "l"(to), "l"(from), "r"((int)(due)), "r"((int)(inside)) : "memory")

// Copies can also be awaited in groups, all but the latest few.
#define END_COPY_GROUP asm volatile("cp.async.commit_group;" : : : "memory")
#define AWAIT_COPY_GROUPS(latest) asm volatile("cp.async.wait_group %0;" : : "n"(latest) : "memory")

// A warp reads four 8x8 matrices of bfloat16, and each lane points at one of their lines. Lane 4g+t gets elements 2t
// and 2t+1 of line g of each, or of its transpose.
#define READ_MATRICES(name, how) \
  static inline uint4 name(local const ushort *line) { \
    uint a, b, c, d; \
    asm volatile("ldmatrix.sync.aligned.m8n8.x4" how ".shared.b16 {%0,%1,%2,%3}, [%4];" \
                 : "=r"(a), "=r"(b), "=r"(c), "=r"(d) : "l"(line) : "memory"); \
    return (uint4)(a, b, c, d); \
  }
READ_MATRICES(read_matrices, "")
READ_MATRICES(read_transposed_matrices, ".trans")
#else
#define COPY(to, from) (*(to) = *(from))
#define COPY_OR_ZERO(to, from, due, inside) (*(to) = due && inside ? *(from) : 0u)
#define AWAIT_COPIES

static inline uint pack(float low, float high) {
  const uint2 bits = as_uint2((float2)(low, high));
  const uint2 rounded = select(bits + 0x7fffu + (bits >> 16 & 1u), bits, isnan((float2)(low, high))) >> 16;
  return rounded.s0 | rounded.s1 << 16;
}
#endif

#define LOW(word) as_float((uint)(word) << 16)
#define HIGH(word) as_float((word) & 0xffff0000u)

#define SIGMOID(x) RECIPROCAL(1.0f + EXP(-(x)))
#define TANH(x) (2.0f * SIGMOID(2.0f * (x)) - 1.0f)
#define SOFTPLUS(x) (fmax(x, 0.0f) + LOG1P(EXP(-fabs(x))))

// Noise is drawn as in the CPU back end.
static inline uint scramble(uint x) {
  x = (x ^ x >> 16) * 0x85ebca6bu;
  x = (x ^ x >> 13) * 0xc2b2ae35u;
  return x ^ x >> 16;
}

static inline float2 normal_pair(uint key, uint i) {
  const float u = ((scramble(key ^ scramble(i)) >> 8) + 1) * 0x1p-24f;
  const float v = ((scramble(key ^ scramble(i + 1)) >> 8) + 1) * 0x1p-24f;
  return sqrt(-2.0f * log(u)) * (float2)(cospi(2.0f * v), sinpi(2.0f * v));
}
