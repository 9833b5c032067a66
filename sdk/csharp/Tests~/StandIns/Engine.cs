using System;
using System.Collections.Concurrent;
using System.Collections.Generic;
using System.Diagnostics;
using System.Linq;
using System.Reflection;
using System.Threading;
using UnityEngine;

namespace Tickwire.Tests
{
    /// <summary>Calls scripts in their order and continues their tasks on its thread, as Unity's loop does.</summary>
    sealed class Engine : SynchronizationContext, IDisposable
    {
        readonly ConcurrentQueue<Action> posted = new();
        readonly HashSet<MonoBehaviour> started = new();
        readonly Stopwatch frameTime = Stopwatch.StartNew();

        public Engine() => SetSynchronizationContext(this);

        public static List<MonoBehaviour> Scripts { get; } = new();

        public static void Remove(UnityEngine.Object target)
        {
            foreach (MonoBehaviour script in InOrder().Where(script => script.gameObject == target))
            {
                Scripts.Remove(script);
                Call(script, "OnDestroy");
            }
        }

        public void Frame()
        {
            Time.deltaTime = Math.Min((float)frameTime.Elapsed.TotalSeconds, 1 / 3f);
            frameTime.Restart();
            foreach (MonoBehaviour script in InOrder().Where(started.Add)) Call(script, "Start");
            foreach (MonoBehaviour script in InOrder()) Call(script, "Update");
            while (posted.TryDequeue(out Action? continuation)) continuation();
            foreach (MonoBehaviour script in InOrder()) Call(script, "LateUpdate");
        }

        public override void Post(SendOrPostCallback d, object? state) => posted.Enqueue(() => d(state));

        public void Dispose() => SetSynchronizationContext(null);

        static IEnumerable<MonoBehaviour> InOrder() => Scripts
            .OrderBy(script => script.GetType().GetCustomAttribute<DefaultExecutionOrder>()?.order ?? 0)
            .ToArray()
            .Where(Scripts.Contains);

        static void Call(MonoBehaviour script, string message) =>
            script.GetType().GetMethod(message, BindingFlags.Instance | BindingFlags.NonPublic)?.Invoke(script, null);
    }
}
