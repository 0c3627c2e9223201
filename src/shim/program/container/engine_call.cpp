#include "shim/program/container/engine_call.hpp"

#include <array>
#include <cerrno>
#include <utility>

#include <sys/socket.h>

#include "shim/connect.hpp"

namespace berth::shim {
namespace {

constexpr size_t read_bytes = size_t{16} << 10;
constexpr size_t max_body_bytes = size_t{16} << 20;

}  // namespace

EngineCall::EngineCall(const Spec& spec, std::string_view method, const std::string& action,
                       Clock::time_point deadline, ReplyReader::Sink sink)
    : socket_(connect_to(spec.engine_socket)), deadline_(deadline), sink_(std::move(sink)) {
  // It names no version, as the engine may be upgraded past any while the container runs.
  std::string request = std::string(method) + " /containers/" + spec.container_id + action + " HTTP/1.1\r\n";
  request +=
      action.starts_with("/attach") ? "Connection: Upgrade\r\nUpgrade: tcp\r\n" : "Connection: close\r\n";
  request += "Host: localhost\r\nContent-Length: 0\r\n\r\n";
  was_sent_ = socket_ && send(fd(), request.data(), request.size(), MSG_NOSIGNAL) == std::ssize(request);
  if (!was_sent_) close(false);
}

bool EngineCall::advance() {
  if (is_over()) return false;
  std::array<char, read_bytes> buffer;
  const ssize_t count = recv(fd(), buffer.data(), buffer.size(), 0);
  if (count <= 0) {
    if (count == 0 || errno != EAGAIN || Clock::now() >= deadline_) close(count == 0 && reply_.may_end());
    return false;
  }
  const auto take = [this](std::string_view piece, bool ends_chunk) {
    if (sink_ && is_accepted()) return sink_(piece, ends_chunk);
    body_ += piece;
  };
  const bool sound = reply_.feed({buffer.data(), static_cast<size_t>(count)}, take);
  if (!sound || reply_.is_done() || body_.size() > max_body_bytes) close(sound && reply_.is_done());
  return true;
}

void EngineCall::close(bool is_whole) {
  socket_ = {};
  is_whole_ = is_whole;
}

}  // namespace berth::shim
