#include "client/supply/wallet.hpp"

#include <utility>

#include "base/json.hpp"
#include "base/log.hpp"

namespace berth::client {

Wallet::Wallet(TaskFiles& files, std::string alloc_id, std::string task)
    : files_(files), alloc_id_(std::move(alloc_id)), task_(std::move(task)) {
  const std::string text = files_.recall(alloc_id_, task_);
  if (text.empty()) return;
  Result<WalletContents> kept = from_json<WalletContents>(text);
  if (kept && kept->version == contents.version) {
    contents = *std::move(kept);
  } else {
    log::warn("client: the credentials kept for task {} of allocation {} cannot be read; it gets new ones",
              quote(task_), short_id(alloc_id_));
  }
}

void Wallet::save() {
  ++saves_under_way_;
  files_.remember(alloc_id_, task_, to_json(contents), lifetime_.guard([this](const Status& saved) {
    if (!saved) {
      log::warn("client: a restart of the agent would give task {} of allocation {} new credentials: {}",
                quote(task_), short_id(alloc_id_), saved.error().message);
    }
    if (--saves_under_way_ == 0 && awaiting_) std::exchange(awaiting_, nullptr)();
  }));
}

void Wallet::when_saved(std::function<void()> then) {
  if (saves_under_way_ == 0) return then();
  awaiting_ = std::move(then);
}

}  // namespace berth::client
