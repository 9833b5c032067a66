//! Async work that a game starts.

use crate::support::game::BLOCK_IS_OVER;
use crate::support::*;

#[tokio::test]
async fn a_task_is_answered_with_its_value_its_error_or_its_panic() {
    let stage = Stage::new().await;
    let mut ana = stage.join("room", "ana").await;
    for (order, answer) in [
        ("ask", r#"answered: "room-task-1""#),
        ("ask badly", "the task failed: the service is down"),
        ("ask and panic", "the task failed: it panicked"),
    ] {
        ana.say(order).await;
        assert_eq!(ana.next_event().await, answer);
    }
}

#[tokio::test]
async fn tasks_that_block_pass_their_deadlines_and_hold_up_no_room_or_session() {
    let stage = Stage::new().await;
    let mut ana = stage.join("room", "ana").await;
    for _ in 0..3 {
        ana.say("ask and block").await;
        assert_eq!(ana.next_event().await, "the task passed its deadline");
    }
    stage.join("other", "ben").await.say("hello").await;
    *BLOCK_IS_OVER.lock().unwrap() = true;
    ana.say("ask").await;
    assert!(ana.next_event().await.starts_with("answered"));
}
