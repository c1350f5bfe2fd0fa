#pragma once

#include "common/base/splitmix.hpp"

// The random choices within a training: dropout's masks and augmentation's symmetries. Each is a hash of its counters,
// so all engines draw the same, however they split a batch. GPU kernels include this file, so it uses no standard
// header. A `Word` is an `unsigned`, or an array of them whose arithmetic wraps at 32 bits.
namespace qrace::nn {

/// All the noise of one event in one epoch follows from this. Epochs count from 0, and `event` is that in the Dataset.
constexpr unsigned event_key(Bits seed, Bits epoch, unsigned event) {
  return static_cast<unsigned>(scramble(scramble(seed + (epoch + 1) * kGoldenRatio) + event) >> 32);
}

/// A bijection that spreads every bit. Its factors are below 2³¹, so a signed 64-bit product holds them.
template <class Word>
constexpr Word mix(Word bits) {
  bits = (bits ^ (bits >> 16)) * 0x21f0aaadU;
  bits = (bits ^ (bits >> 15)) * 0x735a2d97U;
  return bits ^ (bits >> 15);
}

/// `layer` is the number of a dropout in Architecture::layers.
template <class Word>
constexpr Word layer_key(const Word& key_of_event, unsigned layer) {
  return mix(key_of_event + (layer + 1) * 0x9e3779b9U);
}

/// Dropout keeps the value at `index` of the event's Grid if this is at least the threshold, and multiplies it by the
/// gain.
template <class Word>
constexpr Word dropout_draw(const Word& key_of_layer, const Word& index) {
  return mix(key_of_layer ^ (index * 0x2c9277b5U)) >> 8;
}
constexpr unsigned dropout_threshold(float rate) { return static_cast<unsigned>(rate * 0x1p24F); }
constexpr float dropout_gain(float rate) { return 1 / (1 - rate); }

/// The symmetries of the grid that a training draws from. The last two need a square one.
enum class Augmentation { none, flip_width, flip_height, flips, rotations, flips_and_rotations };

// A symmetry is a set of these bits.
inline constexpr unsigned kFlipWidth = 1;
inline constexpr unsigned kFlipHeight = 2;
inline constexpr unsigned kTranspose = 4;
inline constexpr unsigned kSymmetries = 8;

/// It depends only on the key modulo kSymmetries.
constexpr unsigned symmetry_of(Augmentation augmentation, unsigned key_of_event) {
  const unsigned flips = key_of_event & (kFlipWidth | kFlipHeight);
  switch (augmentation) {
    case Augmentation::none:
      return 0;
    case Augmentation::flip_width:
      return flips & kFlipWidth;
    case Augmentation::flip_height:
      return flips & kFlipHeight;
    case Augmentation::flips:
      return flips;
    case Augmentation::rotations:
      return flips == kFlipWidth || flips == kFlipHeight ? flips | kTranspose : flips;
    default:
      return key_of_event % kSymmetries;
  }
}

/// The position in the data, row × width + column, whose channels the network sees at (`row`, `column`).
constexpr int source_position(unsigned symmetry, int row, int column, int height, int width) {
  const int y = symmetry & kTranspose ? column : row;
  const int x = symmetry & kTranspose ? row : column;
  return (symmetry & kFlipHeight ? height - 1 - y : y) * width + (symmetry & kFlipWidth ? width - 1 - x : x);
}

struct Barycentre {
  float along_width;
  float along_height;
};

/// That of the cells as the network sees them, before it is scaled.
constexpr Barycentre moved_barycentre(unsigned symmetry, Barycentre stored) {
  const float x = symmetry & kFlipWidth ? -stored.along_width : stored.along_width;
  const float y = symmetry & kFlipHeight ? -stored.along_height : stored.along_height;
  return symmetry & kTranspose ? Barycentre{y, x} : Barycentre{x, y};
}

}  // namespace qrace::nn
