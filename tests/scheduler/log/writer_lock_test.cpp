#include "scheduler/log/writer_lock.hpp"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>

#include "common/base/error.hpp"

namespace qrace {
namespace {

namespace fs = std::filesystem;

class Locking : public testing::Test {
 public:
  Locking() { fs::create_directories(folder); }
  ~Locking() override { fs::remove_all(folder); }

  /// A lock with nothing alive behind it, as an NFSv3 server keeps it.
  io::File stale_lock() const {
    io::File file(path, O_RDWR | O_CREAT);
    const struct flock lock{.l_type = F_WRLCK, .l_whence = SEEK_SET};
    EXPECT_EQ(fcntl(file.descriptor(), F_OFD_SETLK, &lock), 0);
    return file;
  }

  fs::path folder = fmt::format("{}locking{}.journal", testing::TempDir(), getpid());
  fs::path path = folder / "lock";
};

TEST_F(Locking, ACrashedHostsLockIsTakenOverAndThereIsStillOneWriter) {
  auto stale = stale_lock();
  stale.write("another host\n");
  fs::last_write_time(path, fs::file_time_type::clock::now() - std::chrono::hours(1));
  EXPECT_FALSE(has_live_owner(path));

  const WriterLock lock(path, 0, 0.3);
  EXPECT_FALSE(stale.still_has_its_name());
  EXPECT_TRUE(has_live_owner(path));
  EXPECT_THROW(WriterLock(path, 0, 0.3), InputError);
}

TEST_F(Locking, ALiveWriterOnAnotherHostKeepsIt) {
  const WriterLock lock(path, 0);
  std::ofstream(path) << "another host\n";
  EXPECT_TRUE(has_live_owner(path));
  EXPECT_THROW(WriterLock(path, 0), InputError);
}

TEST_F(Locking, ASuspendedWriterOnThisHostKeepsIt) {
  std::string host;
  {
    const WriterLock lock(path, 0);
    std::getline(std::ifstream(path), host);
  }
  fs::create_directories(folder);
  auto suspended = stale_lock();
  suspended.write(host);
  EXPECT_THROW(WriterLock(path, 0.6, 0.2), InputError);
}

}  // namespace
}  // namespace qrace
