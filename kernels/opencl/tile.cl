// What the batched products of rows.cl and gradient.cl have in common. A work-group takes one tile of a result at a
// time. It goes down the depth in turns, and at each turn copies a "panel" of both factors to local memory, from where
// its warps multiply them. Lane 4g+t of a warp holds columns 2t and 2t+1, in rows g and g+8, of each 16x8 block of the
// warp's part of the tile.
//
// Factor 0 is the left one, whose "side" is the rows, and factor 1 the right one, whose side is the columns. A panel's
// lines run in the direction that is adjacent in global memory: it is DEEP if that is the depth. The runs of eight
// elements in a line are swizzled, so that the same run of eight lines lies in different banks.

#define THREADS (32 * WARPS_DOWN * WARPS_ACROSS)
#define DOWN (TILE_ROWS / WARPS_DOWN / 16)
#define ACROSS (TILE_COLUMNS / WARPS_ACROSS / 8)

#define OF(f, name) ((f) ? RIGHT_##name : LEFT_##name)
#define SIDE(f) ((f) ? TILE_COLUMNS : TILE_ROWS)
#define PANEL(f) (SIDE(f) * TILE_DEPTH)
#define LINE(f) (OF(f, DEEP) ? TILE_DEPTH : SIDE(f))
#define SWIZZLE(f, line) (LINE(f) >= 64 ? (line) & 7 : (line) >> 1 & (LINE(f) / 8 - 1))
#define IN_PANEL(f, line, along) ((line) * LINE(f) + ((along) ^ SWIZZLE(f, line) * 8))

// Local memory has SLOTS left panels, and then as many right ones. If all the right ones are KEPT, it has that many.
#define PANELS (SLOTS * PANEL(0) + (KEPT ? KEPT : SLOTS) * PANEL(1))
#define LEFT_PANEL(slot) (panels + (slot) * PANEL(0))
#define RIGHT_PANEL(slot, turn) (panels + SLOTS * PANEL(0) + (KEPT ? (uint)(turn) % (KEPT + !KEPT) : (slot)) * PANEL(1))

#if HALF
#define ELEMENT(x) (ushort)pack(x, 0.0f)
#define VALUE(x) LOW(x)
#else
#define ELEMENT(x) (x)
#define VALUE(x) (x)
#endif

// What a warp has added up. A gradient also has the TOTALS of the left factor's rows, for every so many blocks. The
// warps across a tile take the blocks in different orders, so that together they have all the totals.
typedef struct {
  float4 sums[DOWN][ACROSS], totals[DOWN];
  int number, lane, row, column, across;
} warp_t;

#define BLOCK_ROW(warp, i) ((warp)->row + 16 * (TOTALS ? (i) ^ (warp)->across % DOWN : (i)))
#define HAS_TOTAL(i) (TOTALS && (i) % WARPS_ACROSS == 0)

// Each kind of product says what its work-group's job is, where an element of a panel comes from, whether it lies
// inside its factor, and what to do after a turn.
typedef struct job job_t;
INLINE global const char *source_of(const job_t *job, const int f, int turn, int side, int depth);
INLINE bool is_inside(const job_t *job, const int f, int turn, int side, int depth);
INLINE void end_turn(const job_t *job, warp_t *warp, int turn);

INLINE void clear_sums(warp_t *warp) {
  UNROLL
  for (int i = 0; i < DOWN * ACROSS; i++) warp->sums[i / ACROSS][i % ACROSS] = 0.0f;
  UNROLL
  for (int i = 0; i < DOWN; i++) warp->totals[i] = 0.0f;
}

INLINE void start_warp(warp_t *warp) {
  warp->number = agreed(get_local_id(0) / 32);
  warp->lane = get_local_id(0) % 32;
  warp->across = (uint)warp->number % WARPS_ACROSS;
  warp->row = (uint)warp->number / WARPS_ACROSS * 16 * DOWN;
  warp->column = warp->across * 8 * ACROSS;
  clear_sums(warp);
}

INLINE float read_value(global const char *from, const int bytes) {
  return bytes == 2 ? LOW(*(global const ushort *)from) : *(global const float *)from;
}

// Copies one factor's panel, in runs of eight elements. What lies outside the factor is zero.
INLINE void fetch_panel(local element *panel, const job_t *job, const int f, int turn, bool due) {
  if (!OF(f, VECTORS) && !due) return;
  const int runs = PANEL(f) / 8, thread = get_local_id(0);
  const int first_line = (uint)thread / (LINE(f) / 8), along = (uint)thread % (LINE(f) / 8) * 8;
  UNROLL
  for (int i = 0; i < runs; i += THREADS) {
    if (runs % THREADS != 0 && i + thread >= runs) break;
    const int lines_on = i / (LINE(f) / 8), line = first_line + lines_on;
    local element *to = panel + IN_PANEL(f, first_line + lines_on % 8, along) + lines_on / 8 * 8 * LINE(f);
    for (int j = 0; j < (OF(f, VECTORS) ? 1 : 8); j++) {
      const int side = OF(f, DEEP) ? line : along + j, depth = OF(f, DEEP) ? along + j : line;
      global const char *from = source_of(job, f, turn, side, depth);
      const bool inside = is_inside(job, f, turn, side, depth);
      if (OF(f, VECTORS))
        COPY_OR_ZERO((local uint4 *)to, (global const uint4 *)from, due, inside);
      else
        to[j] = ELEMENT(inside ? read_value(from, OF(f, BYTES)) : 0.0f);
    }
  }
}

INLINE void fetch(local element *panels, const job_t *job, int slot, int turn, int turns) {
  fetch_panel(LEFT_PANEL(slot), job, 0, turn, turn < turns);
  if (!KEPT) fetch_panel(RIGHT_PANEL(slot, turn), job, 1, turn, turn < turns);
}

#if defined(TENSOR_CORES) && HALF
// Reads 16 of a factor's side by 16 depths, in the order in which multiply_tile takes them.
INLINE uint4 read_block(local const element *panel, const int f, int side, int depth, int lane) {
  const int far_side = f ? lane >> 4 : lane >> 3 & 1, far_depth = f ? lane >> 3 & 1 : lane >> 4;
  if (OF(f, DEEP))
    return read_matrices(panel + (IN_PANEL(f, 8 * far_side + (lane & 7), 8 * far_depth) ^ depth) + side * LINE(f));
  const int own = IN_PANEL(f, 8 * far_depth + (lane & 7), 8 * far_side);
  return read_transposed_matrices(panel + (own ^ side) + depth * LINE(f));
}

typedef struct { uint4 left[DOWN], right[ACROSS / 2]; } blocks_t;

INLINE void read_blocks(blocks_t *blocks, const warp_t *warp, local const element *panels, int slot, int turn,
                        int depth) {
  UNROLL
  for (int i = 0; i < DOWN; i++)
    blocks->left[i] = read_block(LEFT_PANEL(slot), 0, BLOCK_ROW(warp, i), depth, warp->lane);
  UNROLL
  for (int j = 0; j < ACROSS / 2; j++)
    blocks->right[j] = read_block(RIGHT_PANEL(slot, turn), 1, warp->column + 16 * j, depth, warp->lane);
}

INLINE void multiply_blocks(warp_t *warp, const blocks_t *blocks) {
  const uint2 ones = 0x3f803f80u;
  UNROLL
  for (int i = 0; i < DOWN; i++) {
    const uint2 upper = blocks->left[i].even, lower = blocks->left[i].odd;
    UNROLL
    for (int j = 0; j < ACROSS; j++) {
      const uint2 right = j % 2 ? blocks->right[j / 2].hi : blocks->right[j / 2].lo;
      warp->sums[i][j] = multiply_tile(upper, lower, right, warp->sums[i][j]);
    }
    if (HAS_TOTAL(i)) warp->totals[i] = multiply_tile(upper, lower, ones, warp->totals[i]);
  }
}

// The panels of later turns arrive in other slots, and the next blocks in other registers, while the present ones are
// multiplied.
INLINE void multiply(warp_t *warp, local element *panels, const job_t *job, int turns) {
#pragma unroll 1
  for (int turn = 0; turn < SLOTS - 1; turn++) {
    fetch(panels, job, turn, turn, turns);
    END_COPY_GROUP;
  }
  AWAIT_COPY_GROUPS(SLOTS - 2);
  barrier(CLK_LOCAL_MEM_FENCE);
  blocks_t blocks[2];
  read_blocks(&blocks[0], warp, panels, 0, 0, 0);
  int slot = 0, free_slot = SLOTS - 1;
#pragma unroll 1
  for (int turn = 0; turn < turns; turn++) {
    UNROLL
    for (int k = 1; k <= TILE_DEPTH / 16; k++) {
      if (k == TILE_DEPTH / 16) {
        AWAIT_COPY_GROUPS(SLOTS - 2);
        barrier(CLK_LOCAL_MEM_FENCE);
        free_slot = slot;
        slot = slot == SLOTS - 1 ? 0 : slot + 1;
      }
      // What is read after the last turn goes unused.
      read_blocks(&blocks[k % 2], warp, panels, slot, turn + k * 16 / TILE_DEPTH, k * 16 % TILE_DEPTH);
      if (k == 1) {
        fetch(panels, job, free_slot, turn + SLOTS - 1, turns);
        END_COPY_GROUP;
      }
      multiply_blocks(warp, &blocks[(k - 1) % 2]);
    }
    end_turn(job, warp, turn);
  }
}
#else
INLINE float read_element(local const element *panel, const int f, int side, int depth) {
  return VALUE(panel[OF(f, DEEP) ? IN_PANEL(f, side, depth) : IN_PANEL(f, depth, side)]);
}

INLINE void multiply(warp_t *warp, local element *panels, const job_t *job, int turns) {
#pragma unroll 1
  for (int turn = 0; turn < turns; turn++) {
    fetch(panels, job, 0, turn, turns);
    AWAIT_COPIES;
    barrier(CLK_LOCAL_MEM_FENCE);
    local const element *left = LEFT_PANEL(0), *right = RIGHT_PANEL(0, turn);
    for (int k = 0; k < TILE_DEPTH; k++) {
      UNROLL
      for (int i = 0; i < DOWN; i++) {
        const int row = BLOCK_ROW(warp, i) + warp->lane / 4;
        const float2 a = (float2)(read_element(left, 0, row, k), read_element(left, 0, row + 8, k));
        if (HAS_TOTAL(i)) warp->totals[i] += a.s0011;
        UNROLL
        for (int j = 0; j < ACROSS; j++) {
          const int column = warp->column + 8 * j + warp->lane % 4 * 2;
          const float2 b = (float2)(read_element(right, 1, column, k), read_element(right, 1, column + 1, k));
          warp->sums[i][j] = fma(a.s0011, b.s0101, warp->sums[i][j]);
        }
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    end_turn(job, warp, turn);
  }
}
#endif

#ifdef PTX  // NVIDIA's compiler would ignore the cap on registers
#define TILE_KERNEL kernel
#else
#define TILE_KERNEL __attribute__((reqd_work_group_size(THREADS, 1, 1))) kernel
#endif
