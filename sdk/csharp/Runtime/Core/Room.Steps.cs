#nullable enable
using System;

namespace Tickwire
{
    /// <summary>One thing to do to a simulated object. Keep two copies of each: a confirmed one, and one to draw.</summary>
    public readonly ref struct SimulatedStep
    {
        internal SimulatedStep(in TwStep raw, ReadOnlySpan<byte> bytes)
        {
            (Id, Tick, Action) = (raw.id, raw.tick, raw.action);
            Bytes = bytes;
        }

        /// <summary>The object's id.</summary>
        public uint Id { get; }

        /// <summary>The tick that it is for.</summary>
        public ulong Tick { get; }

        /// <summary>What to do.</summary>
        public StepAction Action { get; }

        /// <summary>The parameters, state or change, in the game's own encoding, until the next step is polled.</summary>
        public ReadOnlySpan<byte> Bytes { get; }
    }

    // The Simulated model, for a game that runs its rule itself.
    public sealed unsafe partial class Room
    {
        readonly Scratch stepBytes = new();

        /// <summary>The ticks that simulated objects have yet to run in this frame. End is not among them.</summary>
        public (ulong First, ulong End) DueTicks
        {
            get
            {
                ulong first, end;
                Native.tw_room_due_ticks(handle.AsSession, &first, &end).Check();
                return (first, end);
            }
        }

        /// <summary>The next thing to do on the way to a tick, or to the present. Poll until false in each frame.</summary>
        public bool TryPollStep(out SimulatedStep step, ulong until = ulong.MaxValue)
        {
            TwStep polled = default;
            bool found = stepBytes.TryRead(
                (handle, until, polled: (IntPtr)(&polled)),
                static (it, buffer) => Native.tw_room_poll_step(it.handle.AsSession, it.until, (TwStep*)it.polled, buffer));
            step = new SimulatedStep(polled, stepBytes.Bytes);
            return found;
        }
    }
}
