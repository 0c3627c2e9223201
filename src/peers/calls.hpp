#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "peers/card.hpp"
#include "runtime/exchange.hpp"
#include "runtime/executor.hpp"
#include "server/receiver.hpp"

// What servers ask of each other, on links to their serf ports. Any other request there is a user's, which
// a follower passes on. Paths and field names must never change.
namespace berth::peers {

inline constexpr std::string_view call_prefix = "/peer/";

// Both ways, every second. Nothing else is answered on a link before one has been.
struct Greeting {
  static constexpr std::string_view path = "/peer/greet";
  Card card;
  std::string addressee;
  // The addressee, signed. So whoever is dialled learns nothing that another server would accept.
  std::string proof;
  bool is_misaddressed = false;  // For a reply that has only the address at which to call again.
  StringMap others;              // The addresses of the servers that answer it, by their IDs.
};
BOOST_DESCRIBE_STRUCT(Greeting, (), (card, addressee, proof, is_misaddressed, others))

// From a server that has no member's data, to one that admits.
struct Application {
  static constexpr std::string_view path = "/peer/admit";
  std::string server_id;
};
BOOST_DESCRIBE_STRUCT(Application, (), (server_id))

struct Admission {
  Charter charter;
  Bytes wrapping_key;
  std::vector<std::string> members;  // The newcomer too.
};
BOOST_DESCRIBE_STRUCT(Admission, (), (charter, wrapping_key, members))

// From a member that hears of no leader. The answer has a majority behind it.
struct Inquiry {
  static constexpr std::string_view path = "/peer/inquire";
  std::string server_id;
};
BOOST_DESCRIBE_STRUCT(Inquiry, (), (server_id))

struct Finding {
  bool is_removed = false;
  std::string member;  // The ID that etcd has for it, which is new after each admission.
};
BOOST_DESCRIBE_STRUCT(Finding, (), (is_removed, member))

// To the server that admits, which makes one change at a time.
struct Removal {
  static constexpr std::string_view path = "/peer/remove";
  std::string server_id;
};
BOOST_DESCRIBE_STRUCT(Removal, (), (server_id))

// To every server, so that none lists this one any more.
struct Farewell {
  static constexpr std::string_view path = "/peer/forget";
  std::string server_id;
};
BOOST_DESCRIBE_STRUCT(Farewell, (), (server_id))

template <class Call>
Request request_for(const Call& call) {
  return {.method = "PUT", .target = std::string(Call::path), .body = to_json(call, JsonStyle::stored)};
}

template <class Reply>
void reply_with(Responder& responder, const Result<Reply>& reply) {
  responder.send(reply ? json_response(to_json(*reply, JsonStyle::stored)) : error_response(reply.error()));
}

// Takes the reply to a call. `done` is posted, since a link that closes answers from inside its destructor.
template <class Reply, class Done>
std::shared_ptr<Responder> receiving(Executor& executor, Done done) {
  return std::make_shared<server::Receiver>([&executor, done = std::move(done)](const Response& response) {
    const Error refusal{ErrorKind::unavailable, response.body};
    executor.post(std::bind_front(done, response.status == 200 ? from_json<Reply>(response.body) : refusal));
  });
}

}  // namespace berth::peers
