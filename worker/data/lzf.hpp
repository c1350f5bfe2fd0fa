#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

namespace qrace::data {

/// Unpacks an LZF stream and returns its length; nothing if it is damaged or `out` is too short.
std::optional<std::size_t> unpack_lzf(std::span<const std::uint8_t> in, std::span<std::uint8_t> out);

/// Lets HDF5 read what h5py wrote with compression="lzf". h5py carries that filter inside itself, so HDF5 lacks it.
void register_lzf();

}  // namespace qrace::data
