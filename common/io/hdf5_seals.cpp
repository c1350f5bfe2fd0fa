#include "common/io/hdf5_seals.hpp"

#include <algorithm>
#include <boost/crc.hpp>
#include <cstdint>

#include "common/io/checksum.hpp"

namespace qrace::io {
namespace {

struct Seal {
  std::string path;  ///< /group/name
  std::uint32_t checksum = 0;
};

void transfer(const auto& group, auto& seals) {
  group.column("path", seals, &Seal::path);
  group.column("checksum", seals, &Seal::checksum);
}

std::uint32_t attribute_checksum(const H5::Group& group, const std::string& name) {
  const auto attribute = group.openAttribute(name);
  std::string bytes;
  if (attribute.getTypeClass() == H5T_STRING) {
    ArchiveReader(group).attribute(name.c_str(), bytes);
  } else {
    bytes.resize(attribute.getInMemDataSize());
    attribute.read(attribute.getDataType(), static_cast<void*>(bytes.data()));
  }
  return checksum(bytes);
}

std::uint32_t dataset_checksum(const H5::Group& group, const std::string& name) {
  const auto dataset = group.openDataSet(name);
  const auto type = dataset.getDataType();
  boost::crc_32_type crc;
  if (type.isVariableStr()) {
    std::vector<std::string> texts;
    ArchiveReader(group).long_texts(name.c_str(), texts);
    for (const auto& text : texts) crc.process_bytes(text.c_str(), text.size() + 1);
  } else {
    read_in_pieces(dataset, type, [&](std::string_view bytes) { crc.process_bytes(bytes.data(), bytes.size()); });
  }
  return crc.checksum();
}

std::uint32_t checksum_at(const H5::Group& root, const std::string& path) {
  const auto slash = path.rfind('/');
  const auto group = root.openGroup(path.substr(0, slash));
  const auto name = path.substr(slash + 1);
  return group.attrExists(name) ? attribute_checksum(group, name) : dataset_checksum(group, name);
}

}  // namespace

void write_seals(const H5::Group& root) {
  std::vector<Seal> seals;
  for (const auto& group_name : ArchiveReader(root).names()) {
    const auto group = root.openGroup(group_name);
    auto names = ArchiveReader(group).names();
    for (int i = 0; i < group.getNumAttrs(); ++i) names.push_back(group.openAttribute(i).getName());
    for (const auto& name : names) {
      const auto path = fmt::format("/{}/{}", group_name, name);
      seals.push_back({path, checksum_at(root, path)});
    }
  }
  std::ranges::sort(seals, {}, &Seal::path);
  transfer(ArchiveWriter(root).group("seals"), seals);
}

std::vector<std::string> broken_seals(const H5::Group& root) {
  std::vector<Seal> seals;
  transfer(ArchiveReader(root).group("seals"), seals);
  std::vector<std::string> broken;
  for (const auto& seal : seals) {
    try {
      if (checksum_at(root, seal.path) != seal.checksum) broken.push_back(seal.path);
    } catch (const H5::Exception&) {
      broken.push_back(seal.path);
    }
  }
  return broken;
}

}  // namespace qrace::io
