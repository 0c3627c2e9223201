#pragma once

#include <memory>
#include <utility>

#include "net/stream.hpp"

namespace berth::net {

// Passes everything on to the stream beneath. For layers that change one thing.
class StreamLayer : public Stream {
 public:
  explicit StreamLayer(std::unique_ptr<Stream> beneath) : beneath_(std::move(beneath)) {}

  void read_some(std::span<char> buffer, Done done) override { beneath_->read_some(buffer, std::move(done)); }
  void write_some(const Pieces& pieces, Done done) override { beneath_->write_some(pieces, std::move(done)); }
  void finish_sending() override { beneath_->finish_sending(); }
  void close() override { beneath_->close(); }
  void break_off() override { beneath_->break_off(); }
  const HostPort& peer() const override { return beneath_->peer(); }

 private:
  std::unique_ptr<Stream> beneath_;
};

}  // namespace berth::net
