#nullable enable
using System;

namespace Tickwire
{
    /// <summary>A call that failed.</summary>
    public sealed class TickwireException : Exception
    {
        internal TickwireException(ResultCode result, string code, string message) : base(message) =>
            (Result, Code) = (result, code);

        /// <summary>What kind of failure it is.</summary>
        public ResultCode Result { get; }

        /// <summary>The gateway's stable code, such as <c>room_full</c>, or empty.</summary>
        public string Code { get; }

        /// <summary>Why the session ended, where <see cref="Result"/> says that it did.</summary>
        public EndReason EndReason { get; internal set; }
    }

    internal static class Results
    {
        /// <summary>True for Ok and false for Nothing. It throws for an error.</summary>
        public static bool Check(this ResultCode result) => result switch
        {
            ResultCode.Ok => true,
            ResultCode.Nothing => false,
            ResultCode.InvalidHandle => throw new ObjectDisposedException(null, result.ToException().Message),
            _ => throw result.ToException(),
        };

        /// <summary>Call it on the thread that got the result, before any other call fails.</summary>
        public static unsafe TickwireException ToException(this ResultCode result) =>
            new(result, Utf8.Decode(Native.tw_last_error_code()), Utf8.Decode(Native.tw_last_error_message()));
    }
}
