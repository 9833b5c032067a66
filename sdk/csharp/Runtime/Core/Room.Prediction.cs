#nullable enable
using System;

namespace Tickwire
{
    /// <summary>One tick for the game's step to run.</summary>
    public readonly ref struct PredictedStep
    {
        readonly TwPredictedStep raw;

        internal PredictedStep(in TwPredictedStep raw, Span<Body> bodies)
        {
            this.raw = raw;
            Bodies = bodies;
        }

        /// <summary>The tick whose state the step produces.</summary>
        public ulong Tick => raw.tick;

        /// <summary>The length of a tick, in seconds.</summary>
        public float DeltaTime => raw.dt;

        /// <summary>It has been run before, so it must play no sounds or effects.</summary>
        public bool IsReplay => raw.replay;

        /// <summary>If this player pressed something for this tick, the key for <see cref="Room.Predict"/>; or 0.</summary>
        public uint Key => raw.key;

        /// <summary>In the order of their ids. The next poll takes them as they have been left.</summary>
        public Span<Body> Bodies { get; }
    }

    // The Predicted model, for a game that runs its step itself.
    public sealed unsafe partial class Room
    {
        Body[] bodies = Array.Empty<Body>();

        // Null unless the game has been handed a step in this frame, and the library has not had it back.
        int? polledBodyCount;

        /// <summary>Gives this frame's input, in a room with predicted kinds. Only the first call in a frame counts.</summary>
        public void SetInput(TickInput input) => Native.tw_room_set_input(handle.AsSession, &input.Raw).Check();

        /// <summary>
        /// The next tick to run, after <see cref="SetInput"/>. Poll until false in each frame, which moves the entities to
        /// where they are drawn.
        /// </summary>
        public bool TryPollPredictedStep(out PredictedStep step)
        {
            FinishPredictedStep();
            TwPredictedStep polled = default;
            nuint count = 0;
            ResultCode result;
            while (true)
            {
                fixed (Body* start = bodies)
                {
                    result = Native.tw_room_poll_predicted_step(
                        handle.AsSession, &polled, (TwBody*)start, (nuint)bodies.Length, &count);
                }
                if (result != ResultCode.BufferTooSmall) break;
                bodies = new Body[2 * (int)count];
            }
            if (!result.Check())
            {
                step = default;
                Sample();
                return false;
            }
            polledBodyCount = (int)count;
            step = new PredictedStep(polled, bodies.AsSpan(0, (int)count));
            return true;
        }

        void FinishPredictedStep()
        {
            if (polledBodyCount is not int count) return;
            polledBodyCount = null;
            fixed (Body* start = bodies)
                Native.tw_room_finish_predicted_step(handle.AsSession, (TwBody*)start, (nuint)count).Check();
        }
    }
}
