#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "base/result.hpp"

// An HTTP request and its answer, apart from how they travel: a socket, or the link to another agent.
namespace berth {

using Headers = std::map<std::string, std::string, std::less<>>;

struct Request {
  std::string method;
  std::string target;  // Path and query, still percent-encoded.
  Headers headers;     // Names in lower case.
  std::string body;
  // It came in over HTTP, here or at the agent that passed it on. So it does not speak for that agent.
  bool relayed = false;
  std::string peer;     // The host that sent it over HTTP, for the audit log.
  std::string node_id;  // The node over whose link it came. Only the server that receives it sets this.

  bool speaks_for_node() const { return !relayed && !node_id.empty(); }
};

struct Response {
  int status = 200;
  Headers headers;
  std::string body;
};

// Answers one request, on the executor's thread: either send(), or begin(), write()s and end().
// After the caller has gone, every method does nothing. A responder that is dropped unfinished aborts.
class Responder {
 public:
  virtual ~Responder() = default;

  virtual void send(Response response) = 0;

  // Sends the status and headers now; `head.body` is ignored.
  virtual void begin(Response head) = 0;
  // One piece at a time: `more` runs, later, when the next may be written. That bounds memory.
  virtual void write(std::string piece, std::function<void()> more) = 0;
  virtual void end() = 0;

  // After begin() with status 101, which makes the exchange two-way: `received` runs once, later, with
  // the caller's next bytes. A caller that stops sending has gone away.
  virtual void read(std::function<void(std::string piece)> received) = 0;

  // Breaks off, so that the caller cannot take a part for the whole.
  virtual void abort() = 0;

  // `callback` runs if the caller goes away first. It is released when the exchange ends either way,
  // so it may own the state of a long answer.
  virtual void on_abandoned(std::function<void()> callback) = 0;
};

using Handler = std::function<void(Request, std::shared_ptr<Responder>)>;

// The error's message as plain text, under the status that its kind calls for.
Response error_response(const Error& error);
Response json_response(std::string json);

// For one path segment or query value.
std::string percent_encode(std::string_view text);
Result<std::string> percent_decode(std::string_view text);

}  // namespace berth
