#pragma once

namespace qrace::data {

/// Lets HDF5 read what h5py wrote with compression="lzf". h5py carries that filter inside itself, so HDF5 lacks it.
void register_lzf();

}  // namespace qrace::data
