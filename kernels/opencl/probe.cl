// Multiplies a 16x8 matrix by an 8x8 one on the tensor cores, and swaps rows between neighbouring lanes.
kernel void probe(global const float2 *left, global const float2 *right_transposed, global float *product) {
  const int lane = get_local_id(0);
  const float4 sum = multiply_tile(left[lane], left[32 + lane], right_transposed[lane], (float4)(0.0f));
  PREFETCH(product);
  product[2 * (lane ^ 1)] = exchange(sum.s0, 1);
  product[2 * lane + 1] = sum.s1;
  vstore2(sum.hi, 32 + lane, product);
}
