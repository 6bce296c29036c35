#ifdef TENSOR_CORES
// Multiplies a 16x16 matrix by a 16x8 one on the tensor cores, using all the inline PTX on the way.
kernel void probe(global const float4 *left, global const float4 *right_transposed, global float *product) {
  local float4 right[32];
  const int lane = get_local_id(0);
  COPY_OR_ZERO(&right[lane], &right_transposed[lane], lane < 32, lane < 32);
  AWAIT_COPIES;
  const float4 a = left[lane], b = left[32 + lane], c = right[lane];
  const uint even = pack(c.s0, c.s2), odd = pack(c.s1, c.s3);
  const float4 sum = multiply_tile((uint2)(pack(a.s0, a.s1), pack(a.s2, a.s3)),
                                   (uint2)(pack(b.s0, b.s1), pack(b.s2, b.s3)),
                                   (uint2)(interleave(even, odd, 0), interleave(even, odd, 1)), (float4)(0.0f));
  PREFETCH(product);
  product[2 * (lane ^ 1)] = exchange(sum.s0, 1);
  product[2 * lane + agreed(lane + 1)] = sum.s1;
  vstore2(sum.hi, 32 + lane, product);
}
#else
// Gives each lane its neighbour's value plus one, using all the inline PTX that needs no tensor cores.
kernel void probe(global const float *values, global float *result) {
  const int lane = get_local_id(0);
  PREFETCH(values);
  result[lane] = exchange(values[lane], 1) + agreed(lane + 1);
}
#endif
