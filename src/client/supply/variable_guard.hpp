#pragma once

#include <optional>

#include "acl/caller.hpp"
#include "client/supply/shared_watches.hpp"

namespace berth::client {

bool asks_for_variables(const tmpl::Query& query);

// One task's view of a shared query for variables. The node is told all that any of its tasks may read, so
// this passes on only what this task's own identity may.
class VariableGuard {
 public:
  VariableGuard(Executor& executor, SharedWatches& watches, tmpl::Query query, JobAcl workload,
                Listener listener);

 private:
  void start();
  bool is_outdated();
  void on_rights(const Result<Ref<tmpl::Answer>>& answer);
  void follow_variables();
  void on_variables(const Result<Ref<tmpl::Answer>>& answer);
  Status check_reading() const;

  Executor& executor_;
  SharedWatches& watches_;
  tmpl::Query query_;
  JobAcl workload_;
  Listener listener_;
  bool has_acls_ = false;
  acl::Rights rights_;
  Subscription following_rights_;
  Subscription following_variables_;
  Subscription step_;
};

}  // namespace berth::client
