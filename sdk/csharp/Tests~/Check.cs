using System;
using System.Diagnostics;
using System.Runtime.CompilerServices;
using System.Threading;
using System.Threading.Tasks;

namespace Tickwire.Tests
{
    /// <summary>What the tests assert and wait with.</summary>
    static class Check
    {
        static readonly TimeSpan Patience = TimeSpan.FromSeconds(60);

        public static void That(bool holds, string what, [CallerLineNumber] int line = 0)
        {
            if (!holds) throw new InvalidOperationException($"line {line}: expected {what}");
        }

        public static void Equal<T>(T expected, T actual, [CallerLineNumber] int line = 0) =>
            That(Equals(expected, actual), $"{expected}, not {actual}", line);

        public static T Throws<T>(Action action, [CallerLineNumber] int line = 0) where T : Exception
        {
            try
            {
                action();
            }
            catch (T error)
            {
                return error;
            }
            throw new InvalidOperationException($"line {line}: expected {typeof(T).Name}");
        }

        /// <summary>Repeats a step at the pace of frames until the condition holds, and fails if it never does.</summary>
        public static void Until(Func<bool> holds, Action? step = null, [CallerLineNumber] int line = 0)
        {
            var waited = Stopwatch.StartNew();
            for (step?.Invoke(); !holds(); step?.Invoke())
            {
                That(waited.Elapsed < Patience, "it to happen in time", line);
                Thread.Sleep(15);
            }
        }

        /// <summary>Waits, and throws what awaiting would.</summary>
        public static void Done(this Task task, [CallerLineNumber] int line = 0)
        {
            That(Task.WaitAny(new[] { task }, Patience) == 0, "the task to finish in time", line);
            task.GetAwaiter().GetResult();
        }

        public static T Done<T>(this Task<T> task, [CallerLineNumber] int line = 0)
        {
            Done((Task)task, line);
            return task.Result;
        }
    }
}
