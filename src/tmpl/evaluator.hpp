#pragma once

#include <optional>
#include <set>
#include <span>
#include <string_view>
#include <vector>

#include "tmpl/function.hpp"
#include "tmpl/syntax.hpp"

namespace berth::tmpl {

// Gives the values of pipelines, and holds the variables. Throws Failure.
class Evaluator {
 public:
  struct Variable {
    uint32_t number;
    Value value;
  };
  using Variables = std::vector<Variable>;

  // Counts one level against max_depth while it lives.
  class Level {
   public:
    explicit Level(Evaluator& evaluator);
    ~Level() { --depth_; }
    Level(const Level&) = delete;
    Level& operator=(const Level&) = delete;

   private:
    int& depth_;
  };

  explicit Evaluator(Session& session) : session_(session) {}

  // Also declares or assigns the pipeline's variables.
  Value evaluate(const Pipeline& pipeline, const Value& dot);

  // Those of the template that is running, innermost last.
  Variables& variables() { return variables_; }
  Value& variable(uint32_t number);

  // The text that a Failure is about.
  std::string_view place() const { return place_; }
  void move_to(std::string_view place) { place_ = place; }

 private:
  struct Arguments {
    std::span<const Term> terms;
    std::optional<Value> piped;
    std::string_view piped_text;

    size_t size() const { return terms.size() + (piped ? 1 : 0); }
  };

  Value evaluate_term(const Term& term, const Value& dot, const Arguments& arguments);
  Value evaluate_operand(const Term& term, const Value& dot, const Arguments& arguments);
  Value evaluate_argument(const Term& term, const Value& dot, char parameter);
  Value read_field(const Value& owner, std::string_view name);
  Value choose(const Term& term, const Value& dot, const Arguments& arguments);
  Value call(const Function& function, std::string_view name, const Value& self, const Value& dot,
             const Arguments& arguments);
  void check_allowed(const Term& term);

  Session& session_;
  Variables variables_;
  std::set<std::string_view> allowed_;
  std::string_view place_;
  int depth_ = 0;
};

}  // namespace berth::tmpl
