#pragma once

#include "worker/engines/cuda/kernel/block.cuh"

namespace qrace::cuda {

/// The swaps of Random::sample_to_front on the whole of `order`, so that the batches are those of every other engine.
/// One warp calls it, and makes 32 swaps at a time. Returns the generator's next state.
INLINE Bits shuffle(unsigned* order, unsigned count, Bits state) {
  NOT_UNROLLED for (unsigned first = 0; first < count; first += 32) {
    const unsigned near = first + lane();
    const bool is_active = near < count;
    const unsigned far =
        is_active ? near + scale_below(scramble(state + (near + 1) * kGoldenRatio), count - near) : near;
    unsigned at_near = is_active ? order[near] : 0, at_far = is_active ? order[far] : 0;
    const bool is_beyond = far >= first + 32, is_shared = another_lane_has(far);
    if (any_lane(is_shared || !is_beyond)) {
      // Some swaps touch the same place, so each lane follows all of them in turn.
      NOT_UNROLLED for (int turn = 0; turn < 32; ++turn) {
        const unsigned place = value_of_lane(far, turn), leaving = value_of_lane(at_near, turn);
        const unsigned arriving = value_of_lane(at_far, turn);
        if (lane() == turn) at_near = arriving;
        if (near == place) at_near = leaving;
        if (far == place) at_far = leaving;
      }
    } else {
      const unsigned leaving = at_near;
      at_near = at_far;
      at_far = leaving;
    }
    __syncwarp();
    if (is_active) order[near] = at_near;
    if (is_active && is_beyond) order[far] = at_far;
    __syncwarp();
  }
  return state + count * kGoldenRatio;
}

}  // namespace qrace::cuda
