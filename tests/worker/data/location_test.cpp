#include "worker/data/location.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <array>
#include <filesystem>

namespace qrace {
namespace {

TEST(Location, AVirtualDatasetIsReadByTheChunksOfItsSources) {
  const auto path = testing::TempDir() + std::to_string(getpid()) + "-virtual.h5";
  {
    const H5::H5File file(path, H5F_ACC_TRUNC);
    const std::array<hsize_t, 2> extent{100, 4};
    const std::array<hsize_t, 2> chunk{25, 2};
    const H5::DataSpace space(2, extent.data());
    const H5::DSetCreatPropList chunked;
    chunked.setChunk(2, chunk.data());
    file.createDataSet("source", H5::PredType::NATIVE_FLOAT, space, chunked);
    const H5::DSetCreatPropList mapped;
    H5Pset_virtual(mapped.getId(), space.getId(), ".", "source", space.getId());
    file.createDataSet("virtual", H5::PredType::NATIVE_FLOAT, space, mapped);
  }
  EXPECT_EQ(data::events_a_chunk(io::open_hdf5(path).openDataSet("virtual")), 25);
  std::filesystem::remove(path);
}

}  // namespace
}  // namespace qrace
