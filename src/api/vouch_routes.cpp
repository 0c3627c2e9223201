#include "api/vouch_routes.hpp"

#include "client/lease/voucher.hpp"

namespace berth::api {

Route vouch_route(client::Client& client) {
  return {Verb::put, protocol::vouch_path, "", [&client](const Call& call) {
            constexpr size_t max_body_bytes = 1024;
            if (call.request().body.size() > max_body_bytes)
              return call.fail(invalid("a request to vouch is limited to {} bytes", max_body_bytes));
            const Result<protocol::VouchRequest> request = call.body<protocol::VouchRequest>();
            if (!request) return call.fail(request.error());
            const Result<protocol::VouchReply> reply = client.voucher().vouch(*request);
            reply ? call.reply_json(to_json(*reply)) : call.fail(reply.error());
          }};
}

}  // namespace berth::api
