// What the kernels of a program are given. The structures mirror those in run.go and cohort.go.

typedef struct { int start, jobs, parts, gradient; } launch_t;

typedef struct {
  int position_count, stride, batch, first_sample, end_sample, first_step, steps, steps_before, first_turn;
  uint seed;
} round_t;

typedef struct { float rate, beta1, beta2, epsilon, decay, clip, unbias_first, unbias_second, averaging; } update_t;

enum { AT_WEIGHTS, AT_TABLES, AT_DATA, AT_POSITIONS, AT_SCRATCHES, AT_GRADIENTS, AT_BLOCKS, AT_OUTPUTS,
       AT_GRADIENT, AT_SQUARES, AT_FIRST, AT_SECOND, AT_MEAN, BUFFERS };

// Programs that share a launch are its members, and lie along its second dimension. Each has a row in a table, whose
// values take the place of the kernel's arguments. A program alone has no table.
typedef struct {
  ulong addresses[BUFFERS];
  round_t round;
  update_t update;
  int padding;
} member_t;

#define MEMBER_PARAMETERS global const member_t *members, int first_member
#define OWN(field) if (members) field = members[first_member + get_group_id(1)].field
#define OWN_BUFFER(pointer, at) \
  if (members) pointer = (global void *)(size_t)members[first_member + get_group_id(1)].addresses[at]

// The kernels of pass.cl, rows.cl and gradient.cl take the same arguments.
#define PASS_PARAMETERS \
  launch_t launch, round_t round, global const int4 *waves, global float *weights, global float *tables, \
  global float *data, global const int *positions, global float *scratches, global float *gradients, \
  global float *blocks, global float *all_outputs, MEMBER_PARAMETERS
