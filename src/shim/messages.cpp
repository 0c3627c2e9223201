#include "shim/messages.hpp"

#include <array>
#include <cerrno>
#include <cstring>

#include <sys/socket.h>

#include "shim/protocol.hpp"

namespace berth::shim {
namespace {

constexpr size_t max_files = 3;

struct alignas(cmsghdr) Attachments {
  std::array<char, CMSG_SPACE(max_files * sizeof(int))> bytes{};
};

}  // namespace

bool send_message(const Descriptor& socket, const Message& message) {
  errno = EMSGSIZE;
  if (message.files.size() > max_files) return false;
  iovec text{const_cast<char*>(message.text.data()), message.text.size()};
  msghdr header{.msg_iov = &text, .msg_iovlen = 1};
  Attachments attachments;
  if (!message.files.empty()) {
    header.msg_control = attachments.bytes.data();
    header.msg_controllen = CMSG_SPACE(message.files.size() * sizeof(int));
    cmsghdr* const rights = CMSG_FIRSTHDR(&header);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    rights->cmsg_len = CMSG_LEN(message.files.size() * sizeof(int));
    for (size_t i = 0; i < message.files.size(); ++i) {
      const int fd = message.files[i].get();
      std::memcpy(CMSG_DATA(rights) + (i * sizeof fd), &fd, sizeof fd);
    }
  }
  return sendmsg(socket.get(), &header, MSG_NOSIGNAL | MSG_DONTWAIT) >= 0;
}

std::optional<Message> receive_message(const Descriptor& socket) {
  std::array<char, max_command_bytes> buffer{};
  iovec text{buffer.data(), buffer.size()};
  Attachments attachments;
  msghdr header{.msg_iov = &text,
                .msg_iovlen = 1,
                .msg_control = attachments.bytes.data(),
                .msg_controllen = attachments.bytes.size()};
  ssize_t count = 0;
  do {
    count = recvmsg(socket.get(), &header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  } while (count < 0 && errno == ECONNRESET);  // Reported once, ahead of what is still queued.
  if (count == 0) errno = EPIPE;
  if (count <= 0) return std::nullopt;

  Message message{.text = std::string(buffer.data(), static_cast<size_t>(count))};
  const cmsghdr* const rights = CMSG_FIRSTHDR(&header);
  if (rights == nullptr || rights->cmsg_type != SCM_RIGHTS) return message;
  for (size_t at = 0; CMSG_LEN(at) < rights->cmsg_len; at += sizeof(int)) {
    int fd = -1;
    std::memcpy(&fd, CMSG_DATA(rights) + at, sizeof fd);
    message.files.emplace_back(fd);
  }
  return message;
}

}  // namespace berth::shim
