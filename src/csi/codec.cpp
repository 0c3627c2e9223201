#include "csi/codec.hpp"

#include <optional>
#include <type_traits>
#include <utility>

#include "base/json.hpp"

namespace berth::csi {
namespace {

struct CallText {
  std::string rpc;
  RawJson request;
};
BOOST_DESCRIBE_STRUCT(CallText, (), (rpc, request))

struct OutcomeText {
  RawJson reply;
  std::optional<Failure> failure;
};
BOOST_DESCRIBE_STRUCT(OutcomeText, (), (reply, failure))

template <class Variant>
RawJson content_of(const Variant& variant) {
  return {std::visit([](const auto& content) { return to_json(content, JsonStyle::stored); }, variant)};
}

// Runs `decode` with a std::type_identity of the call that has this name.
template <class T, class Decode>
Result<T> decode_as(std::string_view rpc, const Decode& decode) {
  Result<T> decoded = invalid("{} is not a CSI call that this agent knows", quote(rpc));
  boost::mp11::mp_for_each<boost::mp11::mp_transform<std::type_identity, Call>>(
      [&]<class Request>(std::type_identity<Request> type) {
        if (Request::rpc == rpc) decoded = decode(type);
      });
  return decoded;
}

template <class Variant, class Content>
Result<Variant> read_content(const RawJson& json) {
  Result<Content> content = from_json<Content>(json.text);
  if (!content) return content.error();
  return Variant(*std::move(content));
}

}  // namespace

std::string encode_call(const Call& call) {
  return to_json(CallText{std::string(rpc_of(call)), content_of(call)}, JsonStyle::stored);
}

Result<Call> decode_call(std::string_view text) {
  const Result<CallText> call = from_json<CallText>(text);
  if (!call) return call.error();
  return decode_as<Call>(call->rpc, [&]<class Request>(std::type_identity<Request>) {
    return read_content<Call, Request>(call->request);
  });
}

std::string encode_outcome(const Outcome<Reply>& outcome) {
  return to_json(
      outcome ? OutcomeText{.reply = content_of(*outcome)} : OutcomeText{.failure = outcome.failure()},
      JsonStyle::stored);
}

Result<Outcome<Reply>> decode_outcome(std::string_view rpc, std::string_view text) {
  const Result<OutcomeText> outcome = from_json<OutcomeText>(text);
  if (!outcome) return outcome.error();
  if (outcome->failure) return Outcome<Reply>(*outcome->failure);
  Result<Reply> reply = decode_as<Reply>(rpc, [&]<class Request>(std::type_identity<Request>) {
    return read_content<Reply, typename Request::Reply>(outcome->reply);
  });
  if (!reply) return reply.error();
  return Outcome<Reply>(*std::move(reply));
}

}  // namespace berth::csi
