#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace qrace::io {

/// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int number() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_;
};

/// An open file, which no child inherits. A failure throws a MachineError that names it.
class File {
 public:
  /// `flags` are those of open(2).
  File(std::filesystem::path path, int flags);
  /// Nothing if the file does not exist.
  static std::optional<File> open_if_there(const std::filesystem::path& path, int flags);

  void write(std::string_view bytes);
  /// Fills `bytes` from `offset` on, and returns how many there were before the end of the file.
  std::size_t read(std::uint64_t offset, char* bytes, std::size_t size) const;
  /// Returns when all that was written is on disk.
  void sync();

  std::uint64_t size() const;
  /// False once it has been removed, or another has taken its name.
  bool still_has_its_name() const;

  int descriptor() const { return descriptor_.number(); }
  const std::filesystem::path& path() const { return path_; }

 private:
  File(int descriptor, std::filesystem::path path) : path_(std::move(path)), descriptor_(descriptor) {}
  [[noreturn]] void fail(std::string_view action) const;

  std::filesystem::path path_;
  Descriptor descriptor_;
};

/// The bytes of a text file, or nothing if it is HDF5. Throws InputError if it cannot be read, or past `most` bytes.
std::optional<std::string> read_text(const std::filesystem::path& file, std::size_t most, std::string_view cure);

/// Whether an `errno` speaks of the machine, so that trying again may work, and not of what the user asked for.
bool is_machine_fault(int error);

/// Puts the names in `directory` on disk, on file systems that can.
void sync_directory(const std::filesystem::path& directory);

}  // namespace qrace::io
