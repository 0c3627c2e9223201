#include "client/supply/credentials.hpp"

#include <algorithm>
#include <utility>

#include "client/environment.hpp"
#include "client/task_events.hpp"
#include "client/task_sockets.hpp"
#include "client/task_variables.hpp"

namespace berth::client {
namespace {

constexpr Duration pause_after_failed_tokens = 5s;

std::string vault_namespace_of(const SupplyContext& context) {
  const std::optional<Vault>& block = context.task.vault;
  if (block && !block->namespace_.value_or("").empty()) return *block->namespace_;
  if (const auto& of_job = context.alloc->job->vault_namespace; of_job && !of_job->empty()) return *of_job;
  const VaultService* const vault = context.around.dependencies.vault;
  return vault != nullptr ? vault->default_namespace() : "";
}

}  // namespace

Credentials::Credentials(const SupplyContext& context, Wallet& wallet, std::function<void()> changed)
    : context_(context),
      wallet_(wallet),
      changed_(std::move(changed)),
      namespace_(vault_namespace_of(context)),
      identities_(context.around, wallet,
                  {context.alloc->id, context.task.name, identities_needed(context.task)},
                  std::bind_front(&Credentials::on_identities, this)),
      secrets_(context.around, wallet, namespace_,
               {.denied =
                    [this] {
                      if (login_) login_->doubt();
                    },
                .replaced = changed_}) {
  if (wallet_.contents.vault) leasing_token_ = wallet_.contents.vault->token;
  if (context.task.vault && context.around.dependencies.vault != nullptr) {
    login_.emplace(context.around, wallet, identities_, *context.task.vault, namespace_,
                   std::bind_front(&Credentials::on_login, this));
  }
  timer_ = context_.executor().after(0s, [this] { publish(); });
}

void Credentials::refresh() {
  if (login_) login_->refresh();
}

bool Credentials::are_ready() const {
  return has_shown_ && (!login_ || login_->has_token()) && !has_lapsed_identity();
}

bool Credentials::could_start() const {
  return has_shown_ && !(login_ && login_->is_revoked()) && !has_lapsed_identity();
}

// One that is only for logging in may lapse while the token lasts.
bool Credentials::has_lapsed_identity() const {
  return std::ranges::any_of(wallet_.contents.identities, [this](const auto& entry) {
    const WorkloadIdentity& identity = entry.second.identity;
    return (identity.env || identity.file) && identities_.find(entry.first) == nullptr;
  });
}

bool Credentials::holds_all() const {
  const WalletContents& held = wallet_.contents;
  const auto is_held = [&](const std::string& name) { return held.identities.contains(name); };
  return std::ranges::all_of(identities_needed(context_.task), is_held) && (!login_ || held.vault);
}

void Credentials::on_identities(const Status& status) {
  if (!status)
    return identity_trouble_.raise(events::identity_trouble(status.error().message), status.error());
  identity_trouble_.clear();
  if (login_) login_->resume();
  publish();
}

void Credentials::on_login(const Status& status) {
  if (!status) {
    vault_trouble_.raise(events::vault_trouble(status.error().message), status.error());
    return changed_();
  }
  vault_trouble_.clear();
  if (std::exchange(leasing_token_, wallet_.contents.vault->token) != leasing_token_)
    secrets_.replace_leases();
  publish();
}

Credentials::Showing Credentials::showing() const {
  Showing showing;
  for (const auto& [name, held] : wallet_.contents.identities) {
    if (held.identity.env || held.identity.file) add_identity(showing, held);
  }
  if (context_.task.vault && wallet_.contents.vault) add_vault_token(showing, wallet_.contents.vault->token);
  return showing;
}

void Credentials::add_identity(Showing& showing, const HeldIdentity& held) const {
  const WorkloadIdentity& identity = held.identity;
  const bool is_default = identity.name == "default";
  if (identity.env) {
    const drivers::Driver* const driver = context_.around.driver(context_.task.driver);
    const TaskPaths paths =
        task_paths(driver != nullptr ? driver->file_view() : drivers::FileView::image,
                   context_.around.dependencies.directories.root_of(context_.alloc->id), context_.task.name);
    showing.variables[is_default ? "NOMAD_TOKEN" : "NOMAD_TOKEN_" + identity.name] = held.token;
    showing.variables["NOMAD_UNIX_ADDR"] = fmt::format("unix://{}/{}", paths.secrets, task_socket_name);
  }
  if (identity.file) {
    const std::string usual =
        is_default ? "secrets/nomad_token" : fmt::format("secrets/nomad_{}.jwt", identity.name);
    showing.files[identity.filepath.empty() ? usual : identity.filepath] = {
        .content = held.token, .only_for_user = context_.task.user};
  }
  showing.supplies.push_back({.key = "identity/" + identity.name,
                              .subject = "the identity " + quote(identity.name),
                              .digest = digest_of(held.token, context_.record().seed),
                              .change_mode = identity.change_mode,
                              .change_signal = identity.change_signal});
}

void Credentials::add_vault_token(Showing& showing, const std::string& token) const {
  const Vault& block = *context_.task.vault;
  if (*block.env) showing.variables["VAULT_TOKEN"] = token;
  if (*block.env && !namespace_.empty()) showing.variables["VAULT_NAMESPACE"] = namespace_;
  if (!*block.disable_file) showing.files["secrets/vault_token"] = {.content = token};
  showing.supplies.push_back({.key = "vault",
                              .subject = "the Vault token",
                              .digest = digest_of(token, context_.record().seed),
                              .change_mode = *block.change_mode,
                              .change_signal = *block.change_signal});
}

void Credentials::publish() {
  if (is_writing_ || !holds_all()) return;
  Showing next = showing();
  std::vector<TaskFile> files;
  for (const auto& [destination, file] : next.files) {
    const auto shown = shown_.files.find(destination);
    if (shown != shown_.files.end() && shown->second.content == file.content) continue;
    const Result<std::string> path = place_in_allocation(context_.around, *context_.alloc, context_.task,
                                                         context_.variables({}), destination);
    if (!path) return on_published(next, path.error());
    files.push_back(file);
    files.back().path = *path;
  }
  if (files.empty()) return on_published(next, {});

  is_writing_ = true;
  context_.files().put(context_.alloc->id, std::move(files),
                       lifetime_.guard([this, next = std::move(next)](const Status& status) {
                         is_writing_ = false;
                         if (!status) return on_published(next, status);
                         // The wallet may have changed meanwhile.
                         shown_.files = next.files;
                         publish();
                       }));
}

void Credentials::on_published(const Showing& showing, const Status& status) {
  if (status) {
    shown_ = showing;
    has_shown_ = true;
    file_trouble_.clear();
  } else {
    file_trouble_.raise(events::identity_trouble("Cannot write a token's file: " + status.error().message));
    timer_ = context_.executor().after(pause_after_failed_tokens, [this] { publish(); });
  }
  changed_();
}

}  // namespace berth::client
