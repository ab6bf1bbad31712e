#pragma once

#include <barrier>
#include <exception>
#include <thread>

#include "store/crew.h"

namespace harrow::testing {

/// A crew whose members are threads.
class ThreadCrew : public Crew {
 public:
  /// Runs `work` on so many, and throws what they throw.
  static void run(int size, const std::function<void(ThreadCrew&)>& work) {
    Table table(size);
    std::exception_ptr failure;
    {
      std::vector<std::jthread> members;
      members.reserve(size);
      for (int rank = 0; rank < size; ++rank) {
        members.emplace_back([&, rank] {
          try {
            ThreadCrew crew(table, rank);
            work(crew);
          } catch (...) {
            if (rank == 0) failure = std::current_exception();
          }
        });
      }
    }
    if (failure) std::rethrow_exception(failure);
  }

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return table_.size; }

  void together(const std::function<void()>& step) override {
    try {
      if (before_step) before_step();
      step();
    } catch (...) {
      table_.failures[rank_] = std::current_exception();
    }
    table_.meeting.arrive_and_wait();
    for (const std::exception_ptr& failure : table_.failures) {
      if (failure) std::rethrow_exception(failure);
    }
    table_.meeting.arrive_and_wait();
  }

  std::vector<std::string> collect(const std::string& text) override {
    sent_bytes += text.size();
    table_.texts[rank_] = text;
    table_.meeting.arrive_and_wait();
    std::vector<std::string> texts = is_root() ? table_.texts : std::vector<std::string>();
    table_.meeting.arrive_and_wait();
    return texts;
  }

  std::string scatter(const std::vector<std::string>& texts) override {
    if (is_root()) table_.texts = texts;
    table_.meeting.arrive_and_wait();
    std::string own = table_.texts.at(rank_);
    table_.meeting.arrive_and_wait();
    return own;
  }

  std::function<void()> before_step;
  size_t sent_bytes = 0;

 private:
  struct Table {
    explicit Table(int members) : size(members), meeting(members), texts(members), failures(members) {}

    int size;
    std::barrier<> meeting;
    std::vector<std::string> texts;
    std::vector<std::exception_ptr> failures;
  };

  ThreadCrew(Table& table, int rank) : table_(table), rank_(rank) {}

  Table& table_;
  int rank_;
};

}  // namespace harrow::testing
