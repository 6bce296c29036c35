// A product whose rows are those of all the samples, and whose right factor is common to them. A work-group keeps to
// some columns of one of the launch's jobs, and takes every so many tiles down them. So the panels of its next tile
// arrive while it finishes one, and a small right factor is read only once.
//
// emit_rows.go writes the sizes, the macros that find an element, and the functions prefetch_rows and finish_rows.

#define TURNS ((DEPTH + TILE_DEPTH - 1) / TILE_DEPTH)
#define RESULT_LINE (TILE_COLUMNS + 8)

struct job {
  global const int *offsets;
  global float *scratch, *weights, *tables;
  global const char *factors[2];
  local element *result;
  int outer, first_column;
  // Its tiles start at first_row, and lie row_step apart.
  int first_row, row_step;
};

INLINE int first_row_at(const job_t *job, int turn) {
  return job->first_row + (int)((uint)turn / TURNS) * job->row_step;
}

INLINE global const char *source_of(const job_t *job, const int f, int turn, int side, int depth) {
  const int first_side = f ? job->first_column : first_row_at(job, turn), first_depth = (uint)turn % TURNS * TILE_DEPTH;
  return job->factors[f] + OF(f, BYTES) * OF(f, AT(first_side, side, first_depth, depth));
}

INLINE bool is_inside(const job_t *job, const int f, int turn, int side, int depth) {
  return DEPTH % TILE_DEPTH == 0 || (uint)turn % TURNS * TILE_DEPTH + depth < DEPTH;
}

// Lays a finished tile out by rows in local memory, and runs the steps that follow the product.
INLINE void end_turn(const job_t *job, warp_t *warp, int turn) {
  const int first_row = first_row_at(job, turn);
  if ((uint)turn % TURNS == (TURNS > 4 ? TURNS - 4 : 0))
    prefetch_rows(job->offsets, job->scratch, job->weights, job->tables, job->outer, first_row, job->first_column);
  // Some compilers do badly with a barrier under a condition, so only NVIDIA's leaves before it.
  const bool finished = (uint)turn % TURNS == TURNS - 1;
#ifdef PTX
  if (!finished) return;
#endif
  local element *own = job->result + (warp->row + warp->lane / 4) * RESULT_LINE + warp->column + warp->lane % 4 * 2;
  UNROLL
  for (int i = 0; i < 2 * DOWN; i++) {
    UNROLL
    for (int j = 0; j < ACROSS; j++) {
      const float2 pair = i % 2 ? warp->sums[i / 2][j].hi : warp->sums[i / 2][j].lo;
#if HALF
      *(local uint *)(own + 8 * i * RESULT_LINE + 8 * j) = pack(pair.s0, pair.s1);
#else
      *(local float2 *)(own + 8 * i * RESULT_LINE + 8 * j) = pair;
#endif
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (!finished) return;
  finish_rows(job->offsets, job->scratch, job->weights, job->tables, job->outer, first_row, job->first_column,
              job->result, warp->number, warp->lane);
  clear_sums(warp);
}

// Takes the next coordinate off a work-group's number.
INLINE int take(uint *group, uint count) {
  const int coordinate = *group % count;
  *group /= count;
  return coordinate;
}

TILE_KERNEL void pass(PASS_PARAMETERS) {
  local element panels[PANELS + TILE_ROWS * RESULT_LINE] __attribute__((aligned(128)));
  OWN(round);
  OWN_BUFFER(weights, AT_WEIGHTS);
  OWN_BUFFER(tables, AT_TABLES);
  OWN_BUFFER(scratches, AT_SCRATCHES);
  global float *scratch = scratches;

  // Work-groups that read the same rows are neighbours, so that the cache serves all but the first.
  uint group = get_group_id(0);
  const int block = take(&group, (COLUMNS + TILE_COLUMNS - 1) / TILE_COLUMNS), outer = take(&group, OUTERS);
  global const int *offsets = (global const int *)(waves + launch.start) + take(&group, launch.jobs) * OPERANDS;
  const int part = group, tiles = ((round.end_sample - round.first_sample) * ROWS + TILE_ROWS - 1) / TILE_ROWS;
  const job_t job = {
      offsets, scratch, weights, tables, {(global const char *)(LEFT), (global const char *)(RIGHT)}, panels + PANELS,
      outer, min(block * TILE_COLUMNS, max(COLUMNS - TILE_COLUMNS, 0)),
      part * TILE_ROWS, launch.parts * TILE_ROWS};

  warp_t warp;
  start_warp(&warp);
#pragma unroll 1
  for (int turn = 0; turn < KEPT; turn++) fetch_panel(RIGHT_PANEL(0, turn), &job, 1, turn, true);
  multiply(&warp, panels, &job, agreed((tiles - part + launch.parts - 1) / launch.parts) * TURNS);
  AWAIT_COPIES;
}
