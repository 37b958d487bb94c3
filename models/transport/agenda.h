#pragma once

#include <functional>
#include <systemc>
#include <vector>

#include "models/transport/timebase.h"

namespace tilesim {

// The one SystemC process of a chip, which wakes its modules in order of time. As a loosely timed
// initiator does, it runs ahead of the kernel's time while the kernel has nothing else to do. Its
// methods and events follow SystemC's rules, for a third of the cost, and are no named objects.
class Agenda : public sc_core::sc_module {
 public:
  // A module's behaviour.
  class Method {
   public:
    Method(Agenda& agenda, std::function<void()> wake) : agenda_(agenda), wake_(std::move(wake)) {}
    Method(const Method&) = delete;
    Method& operator=(const Method&) = delete;

   private:
    friend class Agenda;

    Agenda& agenda_;
    bool is_ready_ = false;
    std::function<void()> wake_;
  };

  // Wakes one method. Of several notifications, only the earliest holds.
  class Event {
   public:
    explicit Event(Method& method);
    Event(const Event&) = delete;
    Event& operator=(const Event&) = delete;

    const Timebase& time() const { return agenda_.time_; }

    void notify();  // in this round
    void notify_next_round();
    void notify_at(std::uint64_t tick);

   private:
    friend class Agenda;
    enum class State : std::uint8_t { kIdle, kNextRound, kTimed };

    void cancel();
    void fire();

    Agenda& agenda_;
    Method& method_;
    State state_ = State::kIdle;
    std::uint32_t number_;
    std::uint32_t version_ = 0;  // an entry of an earlier one was cancelled
    std::uint64_t tick_ = 0;
    std::size_t place_in_round_ = 0;
  };

  Agenda(const sc_core::sc_module_name& name, const Timebase& kernel_time);

  // For all the chip's modules.
  const Timebase& time() const { return time_; }

 private:
  SC_HAS_PROCESS(Agenda);

  struct Entry {
    std::uint64_t tick;
    std::uint32_t event;
    std::uint32_t version;
  };

  void run();
  void run_rounds();
  void push(const Entry& entry);
  Entry pop();
  bool holds(const Entry& entry) const { return events_[entry.event]->version_ == entry.version; }

  std::uint64_t tick_ = 0;
  Timebase time_;
  std::vector<Event*> events_;
  std::vector<Entry> due_;  // a heap, with the earliest first
  std::vector<Event*> next_round_;
  std::vector<Method*> ready_;
};

}  // namespace tilesim
