#include "common/protocol/channel.hpp"

#include <deque>
#include <mutex>

namespace qrace::protocol {
namespace {

struct Mailbox {
  std::mutex mutex;
  std::deque<Message> messages;
};

class ThreadChannel final : public Channel {
 public:
  ThreadChannel(std::shared_ptr<Mailbox> in, std::shared_ptr<Mailbox> out) : in_(std::move(in)), out_(std::move(out)) {}
  ~ThreadChannel() override { send(kCoordinatorRank, Died{}); }

  void send(int /*rank*/, Message message) override {
    const std::lock_guard lock(out_->mutex);
    out_->messages.push_back(std::move(message));
  }

  std::optional<Envelope> receive() override {
    const std::lock_guard lock(in_->mutex);
    if (in_->messages.empty()) return {};
    Envelope envelope{kCoordinatorRank, std::move(in_->messages.front())};
    in_->messages.pop_front();
    return envelope;
  }

 private:
  std::shared_ptr<Mailbox> in_;
  std::shared_ptr<Mailbox> out_;
};

}  // namespace

std::pair<std::unique_ptr<Channel>, std::unique_ptr<Channel>> make_thread_channels() {
  const auto there = std::make_shared<Mailbox>();
  const auto back = std::make_shared<Mailbox>();
  return {std::make_unique<ThreadChannel>(back, there), std::make_unique<ThreadChannel>(there, back)};
}

}  // namespace qrace::protocol
