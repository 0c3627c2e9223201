#include "api/file_stream.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include "base/json.hpp"
#include "base/log.hpp"
#include "model/requests.hpp"

namespace berth::api {
namespace {

using host::FilePiece;

constexpr Duration heartbeat_interval = 1s;
// A file that has just grown is looked at again soon, and a quiet one less often.
constexpr Duration shortest_pause = 10ms;
constexpr Duration longest_pause = 200ms;

std::string event_name(FilePiece::Event event) {
  if (event == FilePiece::Event::none) return "";
  return event == FilePiece::Event::truncated ? "file truncated" : "file deleted";
}

// A task's bytes are never given a type that a browser would run.
std::string content_type(Framing framing, std::string_view first_bytes) {
  if (framing == Framing::frames) return "application/json";
  return host::looks_like_text(first_bytes) ? "text/plain; charset=utf-8" : "application/octet-stream";
}

std::string encode(FilePiece piece, Framing framing) {
  if (framing == Framing::plain) return std::move(piece.data);
  if (piece.data.empty() && piece.event == FilePiece::Event::none) return "";
  return to_json(
      StreamFrame{piece.offset, {std::move(piece.data)}, std::move(piece.file), event_name(piece.event)});
}

// Owned by the responder's on_abandoned callback, so it lasts exactly as long as the exchange.
class Pump : public std::enable_shared_from_this<Pump> {
 public:
  Pump(Executor& executor, FileStream stream, std::shared_ptr<Responder> responder)
      : executor_(executor), stream_(std::move(stream)), responder_(std::move(responder)) {}

  void read() {
    // Asked before reading, or the last words of a task could fall between the two.
    const bool was_final = stream_.is_final();
    compute(
        executor_, [reader = stream_.reader] { return reader->next(); },
        [weak = weak_from_this(), was_final](Result<FilePiece> piece) {
          const auto self = weak.lock();
          if (!self) return;
          if (!piece) return self->fail(piece.error());
          if (was_final && piece->next == FilePiece::Next::wait) piece->next = FilePiece::Next::end;
          self->deliver(std::move(*piece));
        });
  }

 private:
  void fail(const Error& error) {
    if (!begun_) return responder_->send(error_response(error));
    log::warn("broke off a stream of an allocation's file: {}", error.message);
    responder_->abort();
  }

  void deliver(FilePiece piece) {
    const FilePiece::Next next = piece.next;
    // The status waits for the first piece, so that a refusal is an error and not content.
    if (!begun_) {
      Response head{200, {{"Content-Type", content_type(stream_.framing, piece.data)}}, ""};
      // Whatever a browser or a proxy makes of the type, nothing in them runs.
      head.headers["X-Content-Type-Options"] = "nosniff";
      head.headers["Content-Security-Policy"] = "sandbox; default-src 'none'";
      if (next == FilePiece::Next::end) {
        head.body = encode(std::move(piece), stream_.framing);
        return responder_->send(std::move(head));
      }
      responder_->begin(std::move(head));
      begun_ = true;
      last_sent_ = executor_.now();
    }

    std::string bytes = encode(std::move(piece), stream_.framing);
    if (!bytes.empty()) {
      pause_ = shortest_pause;
    } else if (stream_.framing == Framing::frames && executor_.now() - last_sent_ >= heartbeat_interval) {
      bytes = to_json(StreamFrame{});
    } else {
      return proceed(next);
    }
    last_sent_ = executor_.now();
    responder_->write(std::move(bytes), [weak = weak_from_this(), next] {
      if (const auto self = weak.lock()) self->proceed(next);
    });
  }

  void proceed(FilePiece::Next next) {
    if (next == FilePiece::Next::end) return responder_->end();
    if (next == FilePiece::Next::more) return read();
    timer_ = executor_.after(pause_, [this] { read(); });
    pause_ = std::min(pause_ * 2, longest_pause);
  }

  Executor& executor_;
  FileStream stream_;
  std::shared_ptr<Responder> responder_;
  bool begun_ = false;
  Instant last_sent_;
  Duration pause_ = shortest_pause;
  Subscription timer_;
};

}  // namespace

void send_stream(Executor& executor, FileStream stream, const std::shared_ptr<Responder>& responder) {
  const auto pump = std::make_shared<Pump>(executor, std::move(stream), responder);
  responder->on_abandoned([pump] {});
  pump->read();
}

}  // namespace berth::api
