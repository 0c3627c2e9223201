#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "cluster.hpp"

namespace berth::sim {

// People who use the API of any server, and remember what it has acknowledged.
class Users {
 public:
  using OnAnswer = std::function<void(const Response&)>;

  // With `expect_losses`, as restores bring, they trust no acknowledgement.
  Users(Cluster& cluster, bool expect_losses);

  // Runs, updates, scales, stops or purges a job, drains a node, or stores or reads a note. It does not wait.
  void act();
  void run(const JobPlan& plan);
  // For when the cluster has a leader again, and no request is under way.
  void check_promises();

  // Repeats the request until it succeeds.
  void insist(const std::string& line, const std::string& body = "", const OnAnswer& succeeded = nullptr);

  const std::vector<JobPlan>& plans() const { return plans_; }

 private:
  // Whether a job, which may be null, is as a request has left it.
  using Promise = std::function<bool(const Job*)>;

  // All that was asked about one job.
  struct JobHistory {
    int unanswered = 0;  // With those that failed, which may yet take effect.
    uint64_t requests = 0;
    Promise promise;  // Known only if the last request succeeded, and overlapped no other.
  };

  void send(const std::string& line, std::string body, OnAnswer answered = nullptr);
  void send_about(const JobPlan& plan, const std::string& line, std::string body, const Promise& promise);
  void change_job();
  void change_drain();
  void write_note();
  OnAnswer note_checker() const;

  Cluster& cluster_;
  bool expect_losses_;
  std::vector<JobPlan> plans_;
  std::map<std::string, JobHistory> histories_;
  uint64_t notes_written_ = 0;
  std::vector<std::string> acknowledged_notes_;
  std::deque<Subscription> requests_;
};

}  // namespace berth::sim
