// The gradient of some weights: a product that sums over all the samples, each of which gives some of its depth. A
// work-group takes one tile over one part of that whole depth. Sizes and strides come from a table, so the gradients of
// many weights share one launch.

// A row of that table, as gradientTile in emit_gradient.go.
typedef struct {
  // The offsets of the factors are those of the tile's first row and column, and length is how many follow.
  struct { int offset, length, side_stride, depth_stride; } factors[2];
  int depth, part, parts;
  // Dividing by the depth is multiplying by the reciprocal, and shifting.
  uint reciprocal, shift;
  int result, row_stride, column_stride, bias;
  int padding[3];
} tile_t;

struct job {
  tile_t tile;
  global const char *scratch;
  int first_depth, end_depth;
};

INLINE global const char *source_of(const job_t *job, const int f, int turn, int side, int depth) {
  // A turn may cross from one sample to the next only if the depth is RAGGED.
  const uint whole = job->first_depth + turn * TILE_DEPTH + (RAGGED ? depth : 0);
  const uint sample = (ulong)whole * job->tile.reciprocal >> job->tile.shift, own = whole - sample * job->tile.depth;
  const uint depth_stride = job->tile.factors[f].depth_stride;
  const uint in_sample = job->tile.factors[f].offset + own * depth_stride;
  const uint in_panel = side * job->tile.factors[f].side_stride + (RAGGED ? 0 : depth) * depth_stride;
  return job->scratch + (ulong)sample * (4u * SCRATCH) + in_sample * OF(f, BYTES) + in_panel * OF(f, BYTES);
}

INLINE bool is_inside(const job_t *job, const int f, int turn, int side, int depth) {
  const bool within_depth = !RAGGED || job->first_depth + turn * TILE_DEPTH + depth < job->end_depth;
  return side < job->tile.factors[f].length && within_depth;
}

INLINE void end_turn(const job_t *job, warp_t *warp, int turn) {}

// A later round of samples adds to the gradient of the earlier ones.
INLINE void store(global float *to, float value, bool adding) { *to = adding ? *to + value : value; }

INLINE void store_tile(const warp_t *warp, const tile_t *tile, global float *gradients, bool adding) {
  const bool all_even = (tile->result | tile->row_stride | tile->factors[1].length) % 2 == 0;
  const bool in_pairs = tile->column_stride == 1 && all_even;
  UNROLL
  for (int i = 0; i < 2 * DOWN; i++) {
    const int row = BLOCK_ROW(warp, i / 2) + i % 2 * 8 + warp->lane / 4;
    if (row >= tile->factors[0].length) continue;
    UNROLL
    for (int j = 0; j < ACROSS; j++) {
      const int column = warp->column + 8 * j + warp->lane % 4 * 2;
      if (column >= tile->factors[1].length) continue;
      const float2 pair = i % 2 ? warp->sums[i / 2][j].hi : warp->sums[i / 2][j].lo;
      global float *to = gradients + (tile->result + row * tile->row_stride + column * tile->column_stride);
      if (in_pairs && !adding) {
        *(global float2 *)to = pair;
        continue;
      }
      store(to, pair.s0, adding);
      if (column + 1 < tile->factors[1].length) store(to + tile->column_stride, pair.s1, adding);
    }
    if (HAS_TOTAL(i / 2) && tile->bias >= 0 && warp->across < DOWN && warp->lane % 4 == 0)
      store(gradients + tile->bias + row, i % 2 ? warp->totals[i / 2].s2 : warp->totals[i / 2].s0, adding);
  }
}

TILE_KERNEL void pass(PASS_PARAMETERS) {
  local element panels[PANELS] __attribute__((aligned(128)));
  OWN(round);
  OWN_BUFFER(scratches, AT_SCRATCHES);
  OWN_BUFFER(gradients, AT_GRADIENTS);
  global const tile_t *tile = (global const tile_t *)(waves + launch.start) + get_group_id(0);
  job_t job;
  job.tile = *tile;
  job.scratch = (global const char *)scratches;
  job.end_depth = (round.end_sample - round.first_sample) * tile->depth;
  const long turns = (job.end_depth + TILE_DEPTH - 1) / TILE_DEPTH;
  const int first_turn = tile->part * turns / tile->parts, end = (tile->part + 1) * turns / tile->parts;
  job.first_depth = first_turn * TILE_DEPTH;

  warp_t warp;
  start_warp(&warp);
  multiply(&warp, panels, &job, agreed(end - first_turn));
  job.tile = *tile;  // Reading it again frees registers for the multiplication.
  store_tile(&warp, &job.tile, gradients, round.first_sample > 0);
}
