#include "common/io/hdf5_archive.hpp"

#include <array>
#include <cstdlib>
#include <cstring>

namespace qrace::io {
namespace {

constexpr hsize_t kChunkBytes = 1 << 18;

constexpr hsize_t kLongestColumn = hsize_t{1} << 30;

H5::StrType text_type(std::size_t width) {
  H5::StrType type(H5::PredType::C_S1, width);
  type.setCset(H5T_CSET_UTF8);
  if (width != H5T_VARIABLE) type.setStrpad(H5T_STR_NULLPAD);
  return type;
}

hsize_t rows_in_a_chunk(const H5::DataType& type) { return std::max<hsize_t>(1, kChunkBytes / type.getSize()); }

/// Texts go a chunk at a time, since padding all to the longest could take far more memory than they do.
void for_each_chunk(const H5::DataSet& dataset, hsize_t count, const auto& transfer) {
  const hsize_t step = rows_in_a_chunk(dataset.getDataType());
  const auto in_file = dataset.getSpace();
  for (hsize_t first = 0; first < count; first += step) {
    const hsize_t rows = std::min(step, count - first);
    in_file.selectHyperslab(H5S_SELECT_SET, &rows, &first);
    transfer(first, rows, H5::DataSpace(1, &rows), in_file);
  }
}

hsize_t length_of(const H5::DataSet& dataset) {
  const auto space = dataset.getSpace();
  const hsize_t count = space.getSimpleExtentNpoints();
  if (space.getSimpleExtentNdims() != 1 || count > kLongestColumn) throw H5::DataSetIException();
  return count;
}

template <class Read>
auto reading(const std::string& path, const Read& read) {
  try {
    return read();
  } catch (const H5::Exception&) {
    throw Error("{} is missing or fails its checksum", path);
  }
}

/// Keeps the image of a file in memory when HDF5 closes it, which saves copying it out.
struct Image {
  void* bytes = nullptr;
  std::size_t capacity = 0;
  ~Image() { std::free(bytes); }

  H5FD_file_image_callbacks_t callbacks() {
    return {.image_malloc = [](std::size_t size, H5FD_file_image_op_t, void* self) { return grow(self, size); },
            .image_realloc = [](void*, std::size_t size, H5FD_file_image_op_t, void* self) { return grow(self, size); },
            .image_free = [](void*, H5FD_file_image_op_t, void*) -> herr_t { return 0; },
            .udata_copy = [](void* self) { return self; },
            .udata_free = [](void*) -> herr_t { return 0; },
            .udata = this};
  }

  static void* grow(void* self, std::size_t size) {
    auto& image = *static_cast<Image*>(self);
    void* grown = std::realloc(image.bytes, size);
    if (grown) std::tie(image.bytes, image.capacity) = std::pair(grown, size);
    return grown;
  }
};

}  // namespace

void ArchiveWriter::attribute(const char* name, const std::string& value) const {
  const auto type = text_type(H5T_VARIABLE);
  group_.createAttribute(name, type, H5::DataSpace()).write(type, value);
}

H5::DataSet ArchiveWriter::create(const char* name, const H5::DataType& type, std::size_t count) const {
  const hsize_t size = count;
  H5::DSetCreatPropList layout;
  if (size > 0) {
    const hsize_t chunk = std::min(size, rows_in_a_chunk(type));
    layout.setChunk(1, &chunk);
    if (type.getClass() == H5T_STRING) layout.setDeflate(1);
    layout.setFletcher32();
  }
  return group_.createDataSet(name, type, H5::DataSpace(1, &size), layout);
}

void ArchiveWriter::write(const char* name, const H5::DataType& type, const void* values, std::size_t count) const {
  const auto dataset = create(name, type, count);
  if (count > 0) dataset.write(values, type);
}

void ArchiveWriter::table(const char* name, std::span<const double> values, std::size_t width) const {
  const std::array<hsize_t, 2> shape{values.size() / width, width};
  const auto& type = native_type<double>();
  group_.createDataSet(name, type, H5::DataSpace(width == 1 ? 1 : 2, shape.data())).write(values.data(), type);
}

void ArchiveWriter::write_texts(const char* name, const std::vector<std::string_view>& texts) const {
  std::size_t width = 1;
  for (const auto text : texts) width = std::max(width, text.size());
  const auto type = text_type(width);
  const auto dataset = create(name, type, texts.size());
  for_each_chunk(dataset, texts.size(), [&](hsize_t first, hsize_t rows, const auto& in_memory, const auto& in_file) {
    std::string padded(rows * width, '\0');
    for (hsize_t row = 0; row < rows; ++row) texts[first + row].copy(&padded[row * width], width);
    dataset.write(padded.data(), type, in_memory, in_file);
  });
}

void ArchiveWriter::long_texts(const char* name, const std::vector<std::string>& texts) const {
  std::vector<const char*> pointers(texts.size());
  std::ranges::transform(texts, pointers.begin(), [](const std::string& text) { return text.c_str(); });
  const hsize_t size = texts.size();
  const auto type = text_type(H5T_VARIABLE);
  const auto dataset = group_.createDataSet(name, type, H5::DataSpace(1, &size));
  if (size > 0) dataset.write(static_cast<const void*>(pointers.data()), type);
}

void ArchiveReader::long_texts(const char* name, std::vector<std::string>& texts) const {
  std::vector<char*> pointers;
  read(name, text_type(H5T_VARIABLE), [&](std::size_t count) { return pointers.resize(count), pointers.data(); });
  for (char* text : pointers) {
    texts.emplace_back(text ? text : "");
    H5free_memory(text);
  }
}

std::vector<std::string> ArchiveReader::names() const {
  return reading(group_.getObjName(), [&] {
    std::vector<std::string> found;
    const auto add = [](hid_t, const char* name, const H5L_info_t*, void* list) -> herr_t {
      static_cast<std::vector<std::string>*>(list)->emplace_back(name);
      return 0;
    };
    if (H5Literate(group_.getId(), H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, add, &found) < 0)
      throw H5::GroupIException();
    return found;
  });
}

std::string ArchiveReader::path_of(const char* name) const {
  return (std::filesystem::path(group_.getObjName()) / name).string();
}

ArchiveReader ArchiveReader::group(const char* name) const {
  return reading(path_of(name), [&] { return ArchiveReader(group_.openGroup(name)); });
}

void ArchiveReader::attribute(const char* name, std::string& value) const {
  reading(path_of(name), [&] {
    const auto attribute = group_.openAttribute(name);
    if (attribute.getTypeClass() != H5T_STRING || attribute.getSpace().getSimpleExtentNpoints() != 1) {
      throw H5::AttributeIException();
    }
    attribute.read(attribute.getStrType(), value);
  });
}

void ArchiveReader::read_attribute(const char* name, const H5::DataType& type, void* value) const {
  reading(path_of(name), [&] {
    const auto attribute = group_.openAttribute(name);
    if (attribute.getSpace().getSimpleExtentNpoints() != 1) throw H5::AttributeIException();
    attribute.read(type, value);
  });
}

void ArchiveReader::read(const char* name, const H5::DataType& type,
                         const std::function<void*(std::size_t)>& allocate) const {
  reading(path_of(name), [&] {
    const auto dataset = group_.openDataSet(name);
    if (const auto count = length_of(dataset)) dataset.read(allocate(count), type);
  });
}

std::vector<std::string> ArchiveReader::read_texts(const char* name) const {
  return reading(path_of(name), [&] {
    const auto dataset = group_.openDataSet(name);
    const auto width = dataset.getDataType().getSize();
    std::vector<std::string> texts;
    texts.reserve(length_of(dataset));
    read_in_pieces(dataset, text_type(width), [&](std::string_view padded) {
      for (std::size_t at = 0; at < padded.size(); at += width)
        texts.emplace_back(&padded[at], strnlen(&padded[at], width));
    });
    return texts;
  });
}

void read_in_pieces(const H5::DataSet& dataset, const H5::DataType& type,
                    const std::function<void(std::string_view)>& take) {
  std::string bytes;
  for_each_chunk(dataset, length_of(dataset), [&](hsize_t, hsize_t rows, const auto& in_memory, const auto& in_file) {
    bytes.resize(rows * type.getSize());
    dataset.read(bytes.data(), type, in_memory, in_file);
    take(bytes);
  });
}

// HDF5 cannot close a file that it failed to write, and then crashes at exit. So it builds the file in memory, and a
// full disk meets only a plain write.
void write_archive(OutputFile& file, const std::function<void(const ArchiveWriter&)>& fill) {
  Image image;
  std::size_t size = 0;
  {
    auto access = unlocked_access();
    access.setCore(1 << 20, false);
    access.setLibverBounds(H5F_LIBVER_V110, H5F_LIBVER_V110);
    auto callbacks = image.callbacks();
    H5Pset_file_image_callbacks(access.getId(), &callbacks);
    H5::H5File archive(fmt::format("qrace image {}", fmt::ptr(&image)), H5F_ACC_TRUNC, H5::FileCreatPropList::DEFAULT,
                       access);
    fill(ArchiveWriter(archive.openGroup("/")));
    archive.flush(H5F_SCOPE_LOCAL);
    size = H5Fget_file_image(archive.getId(), nullptr, 0);
  }
  file.write({static_cast<const char*>(image.bytes), std::min(size, image.capacity)});
}

}  // namespace qrace::io
