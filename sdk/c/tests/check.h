// What the C tests assert and wait with.

#ifndef CHECK_H
#define CHECK_H

#include "tickwire.h"

// Ends the program, with the place and the library's last error, unless the condition holds.
#define CHECK(condition) check((condition), #condition, __FILE__, __LINE__)

// The same for a call that must give this `TW_RESULT_`.
#define EXPECT(result, call) CHECK((call) == TW_RESULT_##result)

// Repeats a step at the pace of frames until the condition holds, and fails if it never does.
#define UNTIL(condition, step)                                                                                         \
    for (const double deadline = seconds() + 60; (step), !(condition); rest())                                         \
    check(seconds() < deadline, "in time: " #condition, __FILE__, __LINE__)

// A buffer over a local array.
#define BUFFER(array) (&(TwBuffer){.data = (uint8_t *)(array), .capacity = sizeof(array)})

void check(bool holds, const char *what, const char *file, int line);
double seconds(void);
void rest(void);

// Waits for a call and destroys it. Its answer lasts until the next one.
TwResult finish(TwCall *call);
const char *answer(void);

// The text at a JSON pointer, or "". It lasts until the next one.
const char *field(const char *json, const char *pointer);
bool equal(const char *text, const char *other);

TwClient *new_guest(const char *gateway);

#endif
