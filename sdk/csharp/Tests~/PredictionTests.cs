using System;
using System.Numerics;

namespace Tickwire.Tests
{
    /// <summary>Inputs and steps, alone on the pitch of arena.</summary>
    static class PredictionTests
    {
        const float RunSpeed = 6, RunAcceleration = 16;

        public static void AStepInCSharpAgreesWithTheServersAndAllocatesNothing()
        {
            using var game = new Game(JoinRequest.Private("arena"));
            Room room = game.Room;
            game.Session.SimulateLink(50, 0, 0);
            var input = new TickInput { [1] = 1 };
            ulong rollbacks = 0;
            int exactSteps = 0;
            long allocated = 0;

            // A late input costs a rollback, so on a busy machine it takes a few tries to run 30 ticks without one.
            game.Until(() => exactSteps >= 30 && game.Session.Stats.InputBuffer > 0, Frame);
            Check.Equal(0, allocated);

            void Frame()
            {
                float y = game.PlayerOf(game.Seat)?.Placement.Position.Y ?? 0;
                if (Math.Abs(y) > 4) input[1] = -Math.Sign(y);
                long before = GC.GetAllocatedBytesForCurrentThread();
                room.SetInput(input);
                while (room.TryPollPredictedStep(out PredictedStep step))
                {
                    foreach (ref Body body in step.Bodies)
                    {
                        body.Placement = Run(body.Placement, body.Input.Stick(0), step.DeltaTime);
                        if (!step.IsReplay && body.Placement.Velocity.Y != 0) exactSteps++;
                    }
                }
                allocated += GC.GetAllocatedBytesForCurrentThread() - before;
                if (game.Session.Stats.Rollbacks == rollbacks && Math.Abs(y) > 0) return;
                rollbacks = game.Session.Stats.Rollbacks;
                exactSteps = 0;
                allocated = 0;
            }
        }

        public static void AViewFollowsWhatTheStepMakes()
        {
            using var game = new Game(JoinRequest.Private("arena"));
            Room room = game.Room;
            game.Session.SimulateLink(50, 0, 0);
            using var views = new EntityViews<EntityLink>(game.Session, link => link, _ => { });
            game.Until(() => game.PlayerOf(game.Seat) != null);
            uint own = game.PlayerOf(game.Seat)!.Value.Id;
            byte[] state = { 1, 2, 3 };
            game.Until(() => IsDrawnAsMarked() && game.Session.Stats.Rollbacks > 0, Frame);
            Check.That(views[own]!.TryFollow(out Placement drawn) && drawn.Position.X > 6, "the view follows");
            Check.Throws<ArgumentOutOfRangeException>(() => _ = new TickInput { [TickInput.Axes] = 1 });
            Check.Throws<ArgumentException>(() => new Body().SetState(new byte[Body.MaxStateBytes + 1]));

            // The step leaves Y alone, so only inputs that have reached the server can change that.
            bool IsDrawnAsMarked() =>
                game.PlayerOf(game.Seat)!.Value.Placement.Position is { X: > 6.99f, Y: > 2 }
                && room.GetEntityState(own).SequenceEqual(state);

            void Frame()
            {
                room.SetInput(new TickInput { [1] = 1 });
                while (room.TryPollPredictedStep(out PredictedStep step))
                {
                    foreach (ref Body body in step.Bodies)
                    {
                        body.Teleport(Placement.At(7, body.Placement.Position.Y));
                        body.SetState(state);
                    }
                }
                // Unity's components call this for every view, and the room would refuse a report.
                views[own]!.Report(Vector3.Zero, Quaternion.Identity, 0.015f);
            }
        }

        /// <summary>What arena's step does to a player who touches nothing.</summary>
        static Placement Run(Placement from, Vector2 stick, float deltaTime)
        {
            Vector3 change = new Vector3(stick * RunSpeed, 0) - from.Velocity;
            float most = RunAcceleration * deltaTime;
            from.Velocity += change.Length() > most ? Vector3.Normalize(change) * most : change;
            from.Position += from.Velocity * deltaTime;
            return from;
        }
    }
}
