#pragma once

// A network as the kernel sees it: a list of operations, each with its buffers and its division of work. The host
// fills one in and prints it as the kernel's only generated line, so every member is an int and nothing is included.
//
// Events move in tiles of 8, and a *row* is one value of a tile's events. Activations are stored as
// [tile][position][channel] rows. One tensor-core product takes 16 outputs × 8 inputs × 8 events at one position, so
// borders and strides waste nothing. Weights are stored in *blocks* of 16 outputs × 8 inputs, and the blocks of 16
// outputs make a *panel*.
namespace qrace::cuda {

inline constexpr int kWarps = 16;
inline constexpr int kThreads = 32 * kWarps;
inline constexpr int kTile = 8;
inline constexpr int kMostTiles = 4;
inline constexpr int kBlockFloats = 128;
inline constexpr int kMostOps = 48;
/// Half the last place of a TF32 number, in the bits of a float.
inline constexpr unsigned kHalfTf32Step = 0x1000;

constexpr int ceil_div(int a, int b) { return (a + b - 1) / b; }
constexpr int round_up(int a, int b) { return ceil_div(a, b) * b; }

/// Which of a block's 8 inputs goes into the numbered column of a product. With this order a lane's gradients are
/// those of the weights that it loads, and no access to activations has a bank conflict.
constexpr int block_input(int column) { return column ^ (column >> 2); }

/// Where among a block's 32 float4s a lane's weights are. The swap keeps transposed reads free of bank conflicts.
constexpr int block_slot(int lane) { return lane ^ ((lane >> 2) & 2); }

struct Buffer {
  int shared = 0;   ///< In the block's shared memory, or else in its run's workspace.
  int offset = -1;  ///< In floats; negative if there is no such buffer.

  constexpr bool exists() const { return offset >= 0; }
};

struct Extent {
  int depth = 1;
  int height = 1;
  int width = 1;

  constexpr int lines() const { return depth * height; }
  constexpr int count() const { return lines() * width; }
};

/// Activations. A dense layer sees its tiles as the positions of one line, and a tile's rows as channels.
struct View {
  Buffer buffer;
  int tiles = 1;
  Extent size;
  int channels = 0;   ///< With padding to a multiple of 8, except before a patch_conv.
  int tile_rows = 0;  ///< With the rows that `append` fills.

  constexpr int lines() const { return tiles * size.lines(); }
  constexpr int positions() const { return tiles * size.count(); }
  constexpr int row_of(int position) const {
    return tiles == 1 ? position * channels : position / size.count() * tile_rows + position % size.count() * channels;
  }
};

enum OpKind : int {
  append_op,      ///< Fills `units` rows of `out` from `first_row` on with extras, or with zeros.
  patch_conv_op,  ///< The first convolution, whose taps and channels together are the inputs of its blocks.
  conv_op,        ///< Any other convolution, or a dense layer.
  max_pool_op,
  mean_pool_op,
  layer_norm_op,
  dropout_op,
  add_op,
};

/// How the sum over events and positions that gives the weights' gradient is divided among warps.
struct GradientTiling {
  int chunk = 1;         ///< Positions of a line at a time.
  int task_blocks = 1;   ///< Consecutive blocks of one panel that a warp sums together.
  int splits = 1;        ///< Warps that share a task, each with other positions.
  int in_registers = 0;  ///< From tile to tile; otherwise in `Op::partial_gradients`.
};

/// What the backward pass does with the gradient of an input. Its first reader, which comes last going back, puts the
/// gradient in place of the input. Other readers add theirs up in `side`, which has the input's shape.
struct GradientTarget {
  int channels = 0;    ///< Those that get a gradient: none for cells, and none of the extras.
  int activation = 0;  ///< That gave the input, if its value tells its slope; else the identity.
  int reads_side = 0;
  int writes_side = 0;
  Buffer side;
};

struct Op {
  int kind = conv_op;
  View in;
  View out;
  Extent kernel;
  Extent stride;
  Extent padding{0, 0, 0};
  int units = 0;  ///< The channels of `out` that are no padding.
  int activation = 0;
  int has_bias = 0;
  int has_slopes = 0;
  int has_gains = 0;
  int is_output = 0;
  int pool = 1;  ///< The side of a max pooling that is part of a patch_conv.
  int first_row = 0;
  int first_column = -1;  ///< Of the table of extras; negative for zeros.

  int layer = 0;      ///< Its number in the Architecture, which keys its dropout.
  int rate_bits = 0;  ///< Dropout's rate, as the bits of a float.

  GradientTarget in_gradient;
  View shortcut;  ///< What an add_op adds to `in`.
  GradientTarget shortcut_gradient;

  int chunk = 1;           ///< Positions of a line that a warp computes together.
  int splits = 1;          ///< Warps that share the inputs of those.
  int backward_chunk = 1;  ///< As `chunk`, for the gradient of `in`.
  GradientTiling gradient;

  int first_parameter = 0;  ///< Blocks, then biases, slopes and gains.
  Buffer parameters;        ///< Those very floats, or a copy in shared memory.
  Buffer partial_sums;      ///< Of `splits`, or of a normalisation's threads.
  Buffer partial_gradients;
  Buffer channel_sums;     ///< The gradients of biases, slopes and gains, in parts.
  Buffer pre_activations;  ///< Shaped as `out`, for an activation whose value does not tell its slope.
  Buffer statistics;       ///< Of a normalisation: [event][mean, 1 / deviation]
  Buffer winners;          ///< Which cell of its window each pooled value came from.

  constexpr bool has_weights() const { return kind == patch_conv_op || kind == conv_op; }
  /// Its parameters of which each channel has one.
  constexpr int vectors() const { return has_bias + has_slopes + has_gains; }
  constexpr int out_channels() const { return round_up(units, 8); }
  constexpr int panels() const { return ceil_div(units, 16); }
  constexpr int in_blocks() const { return in.channels / 8; }
  /// Of a conv_op, they are in the order [line of the kernel][8 channels][column of the kernel].
  constexpr int panel_blocks() const {
    return kind == conv_op ? kernel.count() * in_blocks() : ceil_div(kernel.count() * in.channels, 8);
  }
  constexpr int weight_floats() const { return has_weights() ? panels() * panel_blocks() * kBlockFloats : 0; }
  constexpr int vector_start(int vector) const { return weight_floats() + vector * 16 * panels(); }
  constexpr int parameter_floats() const { return vector_start(vectors()); }

  constexpr int channel_sum_floats() const { return vectors() ? vectors() * 2 * out_channels() * channel_splits() : 0; }
  constexpr int gradient_tasks() const { return panels() * ceil_div(panel_blocks(), gradient.task_blocks); }
  /// The tasks that one warp takes in turn.
  constexpr int gradient_turns() const { return ceil_div(gradient_tasks() * gradient.splits, kWarps); }
  /// Threads that share half a row in the sums for biases and slopes, each with other positions.
  constexpr int channel_splits() const {
    const int most = kThreads / (2 * out_channels());
    return most < 1 ? 1 : most < out.positions() ? most : out.positions();
  }
};

struct Graph {
  int tiles = 1;
  int loss = 0;
  int targets = 1;
  int outputs = 1;
  int extra_columns = 0;
  int barycentre_column = 0;
  int log_targets = 0;
  int cell_scaling = 0;
  int augmentation = 0;
  int is_noisy = 0;
  int grid_height = 1;
  int grid_width = 1;
  int unit_count = 1;      ///< The cells' units repeat after so many.
  Extent cells;            ///< As the data have them.
  int cell_channels = 1;   ///< Likewise.
  Extent margin{0, 0, 0};  ///< The zeros before the first cell in `input`.
  View input;
  View output;    ///< As a dense layer sees it.
  Buffer labels;  ///< [target, then the event weight][event]
  Buffer output_units;
  /// The workspace starts with four arrays of this size: parameters, their two moments, and the best parameters.
  int parameter_floats = 0;
  int workspace_floats = 0;
  int shared_floats = 0;
  int op_count = 0;
  Op ops[kMostOps];  // NOLINT(modernize-avoid-c-arrays): the kernel has no std::array.
};

}  // namespace qrace::cuda
