#include "client/supply/wallet.hpp"

#include <utility>

#include "base/json.hpp"
#include "base/log.hpp"

namespace berth::client {

void Wallet::open(std::function<void()> done) {
  files_.recall(
      alloc_id_, task_, lifetime_.guard([this, done = std::move(done)](const Result<std::string>& text) {
        Result<WalletContents> kept = from_json<WalletContents>(text ? *text : "{}");
        if (kept && kept->version == contents.version) {
          contents = *std::move(kept);
        } else {
          log::warn(
              "client: the credentials kept for task {} of allocation {} cannot be read; it gets new ones",
              quote(task_), short_id(alloc_id_));
        }
        done();
      }));
}

void Wallet::save() {
  files_.remember(
      alloc_id_, task_, to_json(contents), [alloc_id = alloc_id_, task = task_](const Status& saved) {
        if (saved) return;
        log::warn("client: a restart of the agent would give task {} of allocation {} new credentials: {}",
                  quote(task), short_id(alloc_id), saved.error().message);
      });
}

}  // namespace berth::client
