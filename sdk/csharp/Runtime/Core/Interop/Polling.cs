#nullable enable
using System;
using System.Threading;
using System.Threading.Tasks;

namespace Tickwire
{
    /// <summary>Makes tasks of the library's polled calls. It has no callbacks, which keeps IL2CPP and reloads simple.</summary>
    internal static class Polling
    {
        const int IntervalMs = 10;

        public static async Task Until(Func<bool> done, CancellationToken cancellation)
        {
            cancellation.ThrowIfCancellationRequested();
            while (!done()) await Task.Delay(IntervalMs, cancellation).ConfigureAwait(false);
        }

        public static async Task<T> Answer<T>(Handle call, Func<Json, T> read, CancellationToken cancellation)
        {
            using (call)
            {
                var answer = new Scratch();
                await Until(() => IsAnswered(call, answer), cancellation).ConfigureAwait(false);
                return read(new Json(Utf8.Decode(answer.Bytes)));
            }
        }

        static unsafe bool IsAnswered(Handle call, Scratch answer) =>
            answer.TryRead(call, static (it, buffer) => Native.tw_call_poll(it.AsCall, buffer));
    }
}
