#include "worker/runtime/write_events.hpp"

#include <string>
#include <vector>

#include "common/io/hdf5_archive.hpp"
#include "common/io/output_check.hpp"
#include "common/platform/private_memory.hpp"
#include "worker/data/event_arrays.hpp"
#include "worker/data/load.hpp"

namespace qrace::runtime {
namespace {

constexpr std::string_view kFormat = "qrace events";

void write_array(const H5::Group& root, const data::EventArray& array, std::span<const std::uint32_t> events) {
  const auto shape = array.shape_of(events.size());
  std::vector<hsize_t> lengths(shape.begin(), shape.end());
  std::vector<hsize_t> first(lengths.size());
  const H5::DataSpace space(static_cast<int>(lengths.size()), lengths.data());
  const auto dataset = root.createDataSet(array.name, H5::PredType::NATIVE_FLOAT, space);
  const auto total = static_cast<hsize_t>(space.getSimpleExtentNpoints());
  if (total == 0) return;
  array.gather(events, [&](std::span<const float> rows) {
    lengths[0] = rows.size() / (total / events.size());
    space.selectHyperslab(H5S_SELECT_SET, lengths.data(), first.data());
    dataset.write(rows.data(), H5::PredType::NATIVE_FLOAT, H5::DataSpace(space.getSimpleExtentNdims(), lengths.data()),
                  space);
    first[0] += lengths[0];
  });
}

}  // namespace

std::size_t write_events(const protocol::EventsRequest& request) {
  io::check_output(request.out, "out", {kFormat});
  const auto& study = request.study;
  platform::PrivateMemory memory;
  const auto loaded =
      data::load_data(data::read_data_spec(study.settings.at("data")), study.file.parent_path(), study.seed, memory);
  if (fmt::format("{:016x}", loaded.fingerprint) != request.data_fingerprint) {
    throw InputError("{}: the values in its [data] are not those of the race; restore them", study.file.string());
  }
  const data::Dataset& data = loaded.dataset;
  const auto events = std::array{data.pool, data.test, data.holdout}[static_cast<std::size_t>(request.split)];
  io::OutputFile out(request.out);
  io::write_archive(out, [&](const io::ArchiveWriter& root) {
    root.attribute("format", std::string(kFormat));
    root.column("index", std::vector(events.begin(), events.end()));
    for (const auto& array : data::event_arrays(data)) write_array(root.handle(), array, events);
  });
  out.commit();
  return events.size();
}

}  // namespace qrace::runtime
