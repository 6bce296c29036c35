// A segment of a sample's pass, run by one work-group. The group is split into warps of 32 lanes, which
// share out each wave's tasks. A task is a part of one stage, and its result does not depend on who
// runs it. A barrier ends each wave.
//
// A wave is a run of int4: its count of tasks, its length, that of the launch's next wave, if any, and its
// count of prefetches; for each task the stage function, its first and end unit of work, and where in the
// wave its operands' offsets lie; for each prefetch a stretch, as in prefetch.go; then those offsets. Each
// is copied to local memory while the one before it runs.
//
// Several work-groups may be the SPREAD of one sample, and take its tasks in turn. Several steps may then be
// UNDER_WAY, each at a wave of its own, as overlap.go explains.

// A warp asks the cache for some words, 16 to a lane.
INLINE void prefetch_words(global const float *first, int words, int lane) {
#pragma unroll 1
  for (int i = 0; i < words; i += 32 * 16) PREFETCH_FAR(first + min(i + 16 * lane, words - 1));
}

#ifdef PTX  // NVIDIA's compiler would ignore the cap on registers if the size were fixed
#define THREADS (int)get_local_size(0)
#else
#define THREADS MOST_THREADS
__attribute__((reqd_work_group_size(THREADS, 1, 1)))
#endif
kernel void pass(PASS_PARAMETERS) {
  local float8 fast_space[FAST / 8 + 1];
  local int4 copies[2][LONGEST_WAVE];
  local int counter;
  local float *fast = (local float *)fast_space;
  OWN(round);
  OWN_BUFFER(weights, AT_WEIGHTS);
  OWN_BUFFER(tables, AT_TABLES);
  OWN_BUFFER(data, AT_DATA);
  OWN_BUFFER(positions, AT_POSITIONS);
  OWN_BUFFER(scratches, AT_SCRATCHES);
  OWN_BUFFER(gradients, AT_GRADIENTS);
  OWN_BUFFER(blocks, AT_BLOCKS);
  OWN_BUFFER(all_outputs, AT_OUTPUTS);
  const int thread = get_local_id(0), lane = thread % 32, warp = agreed(thread / 32);
  const int member = get_group_id(0) % SPREAD;
  int group = get_group_id(0) / SPREAD, start = launch.start, behind = 0;
  size_t slot = group;
#if UNDER_WAY > 1
  if (launch.jobs > 0) {  // The round is that of the newest step.
    const int4 flight = waves[start + group / round.batch];
    start = flight.s0;
    behind = flight.s1;
    group %= round.batch;
    slot = (round.steps_before - behind) % UNDER_WAY * round.batch + group;
  }
#endif
  const int end_sample = agreed(round.end_sample), steps = agreed(round.steps);
  global float *scratch = scratches + slot * (SCRATCH + FAST);
  global float *gradient = gradients + launch.gradient + (size_t)group * GRADIENT;

  for (int sample = agreed(round.first_sample) + group; sample < end_sample; sample += get_num_groups(0)) {
    const int adding = sample != group;  // the group's first sample overwrites its gradient
    for (int i = -behind; i < steps - behind; i++) {
      const int step = round.first_step + i;
      const int position = positions[((long)sample * round.stride + step) % round.position_count];
      global float *rows = data + (size_t)position * ROW_WIDTH;
      const uint age = round.first_turn + i;  // as in plan.MemoryBlock
      global float *block = blocks + (size_t)sample * 2 * (PLAIN + (DEPTH + 1) * FRAME);
      global float *memory = block + age % 2 * PLAIN, *next_memory = block + (1 - age % 2) * PLAIN;
      global float *frames = block + 2 * PLAIN + (DEPTH - age % (DEPTH + 1)) * FRAME;
      global float *outputs = all_outputs + ((size_t)(round.steps_before + i) * round.batch + sample) * OUTPUTS;

      int at = start, drawn = 0;  // from the counter in earlier waves
#pragma unroll 1
      for (int j = thread; j < LONGEST_WAVE; j += THREADS) copies[0][j] = waves[at + j];
#if SEGMENT == 0
      const uint key = scramble(scramble(scramble(round.seed) + step) + sample);
      for (int pair = thread; start == 0 && pair < NOISE / 2; pair += THREADS)
        vstore2(normal_pair(key, 2 * pair), pair, scratch);
#else
      for (int j = thread; j < FAST; j += THREADS) fast[j] = scratch[SCRATCH + j];
#endif
      counter = 0;
      barrier(CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE);

      for (int done = 0, next = 1; next > 0; done++) {
        local const int4 *wave = copies[done % 2];
        const int4 head = wave[0];
        const int count = agreed((head.s0 - member + SPREAD - 1) / SPREAD);
        at += head.s1;
        next = agreed(head.s2);
        // This loop has no branch on the thread, as agreed asks.
#pragma unroll 1
        for (int j = 0; j < next; j += THREADS) {
          const int k = min(j + thread, next - 1);
          COPY(&copies[1 - done % 2][k], &waves[at + k]);
        }
        for (int turn = warp; turn < count;) {
          const int4 task = wave[1 + turn * SPREAD + member];
          local const int *offsets = (local const int *)wave + task.s3;
          const int first = agreed(task.s1), end = agreed(task.s2);
          switch (agreed(task.s0)) { STAGE_CASES }
#ifdef PTX
          turn = THREADS / 32 + (count > THREADS / 32 ? agreed(lane == 0 ? atomic_inc(&counter) : 0) - drawn : turn);
#else
          turn += THREADS / 32;
#endif
        }
#if PREFETCHES
        // The last warps are the likeliest to be idle.
#pragma unroll 1
        for (int j = THREADS / 32 - 1 - warp, asked = agreed(head.s3); j < asked; j += THREADS / 32) {
          const int4 stretch = wave[1 + head.s0 + j];
          const int region = stretch.s0;
          global float *base = region == IN_WEIGHTS ? weights : region == IN_MEMORY ? memory
                             : region == IN_FRAMES ? frames : scratch;
          const bool left_to_others = region == IN_WEIGHTS && (group + j) % 8 != 0;
          prefetch_words(base + stretch.s1, agreed(left_to_others ? 0 : stretch.s2), lane);
        }
#endif
        drawn += count > THREADS / 32 ? count : 0;
        AWAIT_COPIES;
        barrier(CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE);
      }
#if SEGMENT < SEGMENTS - 1
      for (int j = thread; j < FAST; j += THREADS) scratch[SCRATCH + j] = fast[j];
#endif
    }
  }
}
